"""A case's parameters by name, and the op whose sweep it is a point of."""

import math
import re
from functools import lru_cache

import orjson

from nightbench_schemas.base import CaseKind, Scalar
from nightbench_schemas.case_ids import without_labels
from nightbench_verdicts.names import name_of

Params = dict[str, Scalar]

_NUMBER = r"-?\d{1,18}(?:\.\d+)?(?:e[-+]?\d{1,3})?"
# `M=128`, with a value that ends at a separator. A number may hold a minus sign, which is pytest's separator too.
_ASSIGNED = re.compile(rf"(?<![^-,;\s])([A-Za-z_]\w*)=({_NUMBER}(?![^-,;\s])|\([^()]*\)|\[[^\[\]]*\]|[^-,;\s]+)")
_COMPACT = re.compile(r"([A-Z]{1,2}|[a-z])(\d{1,12})(k?)")
_DTYPE = re.compile(
    r"(?:torch\.)?((?:b?float|u?int|complex)(?:4|8|16|32|64|128)(?:_e\d\w+)?|(?:fp|bf|tf)(?:4|8|16|32|64))",
    re.IGNORECASE,
)
_POWER = re.compile(r"2\^([1-5]?\d)")
_GOOGLE_SETTINGS = ("iterations", "repeats", "min_time", "min_warmup_time")


def params_of(case: str, kind: CaseKind, declared: str | None) -> Params:
    """The JSON object in the case's property `params`; without one, what its id names."""
    if declared and (given := _declared(declared)) is not None:
        return given
    name = name_of(without_labels(case))
    if name.endswith("]"):
        return _in_brackets(name.partition("[")[2][:-1])
    if kind != "benchmark":
        return {}
    return _after_slashes(name.split("/")[1:]) if "/" in name else _in_brackets(name) if "=" in name else {}


def params_json(case: str, kind: CaseKind, declared: str | None) -> bytes:
    return orjson.dumps(params_of(case, kind, declared)) if declared else _json_of_id(case, kind)


@lru_cache(maxsize=2**13)
def _json_of_id(case: str, kind: CaseKind) -> bytes:
    """Every report of a suite has the same ids. The copy drops the kilobytes that orjson keeps free behind its text."""
    return bytes(memoryview(orjson.dumps(params_of(case, kind, None))))


def op_of(case: str, op: str | None) -> str:
    """The declared op, or else the id without its parameters."""
    if op:
        return op
    case = without_labels(case)
    module, separator, name = case.partition("::") if "::" in case else ("", "", case)
    function = name.partition("[")[0].partition("/")[0]
    # nvbench names a benchmark's states by their parameters alone.
    return module if module and "=" in function else module + separator + function


def _declared(text: str) -> Params | None:
    try:
        given = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(given, dict):
        return None
    return {
        name: value if isinstance(value, str | int | float) else orjson.dumps(value).decode()
        for name, value in given.items()
    }


@lru_cache(maxsize=2**13)
def _in_brackets(text: str) -> Params:
    """Reads `M=128-causal`, `M128-N256-fp16` and `b1-s4k`.

    A lone `v3` or `l1` is more often part of a name, so a lower-case letter names a number only beside another.
    """
    params: Params = {}
    if "=" in text:
        params = {name: _value(value) for name, value in _ASSIGNED.findall(text)}
        text = _ASSIGNED.sub("", text)
    tokens = [found for token in text.split("-") if (found := _token(token))]
    letters = sum(len(name) == 1 for name, _ in tokens)
    for name, value in tokens:
        if letters > 1 or len(name) > 1 or name.isupper():
            params.setdefault(name, value)
    return params


@lru_cache(maxsize=2**12)
def _token(token: str) -> tuple[str, Scalar] | None:
    """The name and the value that one part of an id gives."""
    if dtype := _DTYPE.fullmatch(token):
        return "dtype", dtype[1]
    if compact := _COMPACT.fullmatch(token):
        return compact[1], int(compact[2]) * (1024 if compact[3] else 1)
    return None


def _after_slashes(parts: list[str]) -> Params:
    """Google Benchmark's arguments: `size:64`, or a bare number, which is named after its place."""
    params: Params = {}
    for part in parts:
        name, colon, text = part.partition(":")
        if colon and name not in _GOOGLE_SETTINGS:
            params[name] = _value(text)
        elif not colon and not isinstance(value := _value(part), str):
            params[f"arg{len(params)}"] = value
    return params


def _value(text: str) -> Scalar:
    if text.isdecimal() and len(text) <= 18:
        return int(text)
    if power := _POWER.fullmatch(text):
        return 1 << int(power[1])
    if re.fullmatch(_NUMBER, text) and math.isfinite(float(text)):
        return int(text) if text.lstrip("-").isdecimal() else float(text)
    return {"True": True, "False": False}.get(text, text)
