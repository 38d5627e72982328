"""Reads and writes `meta.json`, accepting the loose spellings of hand-written files."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from nightbench_schemas.base import Scalar
from nightbench_schemas.meta import Meta
from nightbench_schemas.snapshot import Snapshot, Source
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.parsing.dates import parse_date
from nightbench_snapshots.parsing.json_input import number
from nightbench_snapshots.parsing.text import MAX_NAME, case_id, one_line, plain, quoted

FORMAT_VERSION = 1
VERSION_KEYS = ("driver", "cuda", "rocm", "torch", "triton", "tilelang", "python")
NUMBER_KEYS = ("power_limit_w", "sm_clock_mhz", "sm_clock_max_mhz", "memory_clock_mhz")
ENVIRONMENT_KEYS = ("gpu", "image", "image_digest", "mig", *VERSION_KEYS, *NUMBER_KEYS)
"""Parts of the environment that are recognised outside `environment` too."""

_OTHER_NAMES = {"sha": "commit", "commit_sha": "commit", "git_sha": "commit", "git_commit": "commit"}
_OTHER_NAMES |= {"timestamp": "date", "pull_request": "pr", "env": "environment"}
_MEASURE = re.compile(r".*_(mhz|w|ms|mib|bytes)|num_.*")
_UNREAD = {"", "unknown", "n/a", "not supported"}
_ABSENT = {*_UNREAD, "none", "null"}


def read_meta(name: str, content: object, *, strict: bool = True) -> Snapshot:
    """A snapshot without cases. A field that cannot be read is refused or, unless `strict`, left out with a warning."""
    if not isinstance(content, dict):
        raise SnapshotError(f'{name}: expected an object such as {{"commit": "…"}}')
    given = {_field_name(key): value for key, value in content.items() if value is not None}
    given = {_OTHER_NAMES[key]: value for key, value in given.items() if key in _OTHER_NAMES} | given
    if isinstance(environment := given.get("environment", {}), dict):
        given["environment"] = {key: given[key] for key in ENVIRONMENT_KEYS if key in given} | environment
    fields: dict[str, Any] = {}
    warnings = []
    if (number(given.get("format_version")) or 0) > FORMAT_VERSION:
        warnings.append(f"{name}: it comes from a newer Nightbench, and what this one does not know is ignored.")
    for key in Meta.model_fields:
        try:
            if key in given and given[key] != "":
                fields[key] = getattr(Meta.model_validate({key: _READERS.get(key, _line)(given[key])}), key)
        except ValueError as error:
            problem = f"{name}: {key} {quoted(given[key])} {describe_error(error)}"
            if strict:
                raise SnapshotError(problem) from error
            warnings.append(f"{problem}; it was left out.")
    notes = {key: _lines(given[key]) for key in ("warnings", "incomplete") if isinstance(given.get(key), list | str)}
    return Snapshot(
        Meta(**fields),
        warnings=[*notes.get("warnings", []), *warnings],
        incomplete=notes.get("incomplete", []),
        source=Source(name),
    )


def describe(snapshot: Snapshot) -> dict[str, Any]:
    """What `meta.json` holds for a snapshot."""
    notes = {"warnings": snapshot.warnings, "incomplete": snapshot.incomplete}
    content = snapshot.meta.model_dump(exclude_defaults=True) | {key: value for key, value in notes.items() if value}
    if snapshot.meta.date:
        content["date"] = snapshot.meta.date.isoformat()
    return {"format_version": FORMAT_VERSION, **content}


def describe_error(error: ValueError) -> str:
    """Why a value was refused, worded to follow the value in a message."""
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"][1:]))
    return one_line(f"is not valid: {place + ': ' if place else ''}{first['msg']}")


def sha(value: object) -> str | None:
    text = str(value).strip().lower()
    if text in _ABSENT:
        return None
    if not re.fullmatch("[0-9a-f]{4,64}", text):
        raise ValueError("is not a git hash, which has 4 to 64 hexadecimal digits")
    return text


def _field_name(key: str) -> str:
    """`Run ID`, `run-id` and `runId` all name `run_id`."""
    return re.sub(r"[ -]|(?<=[a-z])(?=[A-Z])", "_", key[:MAX_NAME].strip()).lower()


def _line(value: object) -> str | None:
    if isinstance(value, dict | list):
        raise ValueError("is not a single value")
    return re.sub(r"[\t\n\r]+", " ", plain(str(value), MAX_NAME)).strip() or None


def _lines(value: object) -> list[str]:
    if isinstance(value, bool):
        return ["The snapshot says so, and gives no reason."] if value else []
    return [plain(str(item)) for item in (value if isinstance(value, list) else [value]) if item not in (None, "")]


def _count(value: object) -> int | None:
    """A whole number, or None for the `false` or 0 that CI systems give without a pull request."""
    text = str(value).strip().removeprefix("#")
    if text.lower() in (*_ABSENT, "false", "0"):
        return None
    if (result := number(text)) is None or not result.is_integer():
        raise ValueError("is not a whole number")
    return int(result)


def _flag(value: object) -> object:
    return (value.strip() or None) if isinstance(value, str) else value


def _object(value: object) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("is not an object")
    return value


def _environment(value: object, prefix: str = "") -> dict[str, Scalar]:
    """Nested objects become dotted keys."""
    result: dict[str, Scalar] = {}
    for written, item in _object(value).items():
        key = plain(prefix + written, MAX_NAME)
        key = known if (known := _field_name(key)) in ENVIRONMENT_KEYS else key
        if isinstance(item, dict):
            result |= _environment(item, f"{key}.")
        elif (scalar := _scalar(key, item)) is not None:
            result[key] = scalar
    return result


def _scalar(key: str, value: object) -> Scalar | None:
    """The type follows from the key, so that `700` and `"700 W"` are not a change of environment."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, list):
        return plain(", ".join(map(str, value)))
    text = plain(str(value).strip("\0")).strip()
    measure = _MEASURE.fullmatch(key)
    if key in ENVIRONMENT_KEYS or measure:
        text = " ".join(text.split())
        # A tool's word for "could not read it" is not a new driver.
        if text.lower().strip("[]") in _UNREAD:
            return None
    if key in VERSION_KEYS:
        return text
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, int) and abs(value) < 2**63:
        return value
    if measure and (amount := number(text.lower().removesuffix(measure[1] or ""))) is not None:
        return int(amount) if amount.is_integer() and abs(amount) < 2**53 else amount
    return text


def _packages(value: object) -> dict[str, str]:
    """Versions by package, from an object, the output of `pip list --format json` or the lines of `pip freeze`."""
    if isinstance(value, list):
        pairs = [
            (item.get("name"), item.get("version")) if isinstance(item, dict) else re.split("==| @ |$", str(item))[:2]
            for item in value
        ]
        value = {str(pair[0]): pair[1] for pair in pairs}
    items = _object(value).items()
    return {plain(name, MAX_NAME): plain(str(version)).strip() for name, version in items if version is not None}


def _model(value: object) -> object:
    """Content for a strict model, with its text made safe."""
    if isinstance(value, dict):
        return {plain(key, MAX_NAME): _model(item) for key, item in value.items()}
    return plain(value) if isinstance(value, str) else value


_READERS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("commit", "tree", "merge_base"), sha),
    **dict.fromkeys(("pr", "attempt", "shards"), _count),
    **dict.fromkeys(("dirty", "subset"), _flag),
    **dict.fromkeys(("suites", "disturbed"), _lines),
    **dict.fromkeys(("metrics", "ceilings"), _model),
    "branch": lambda value: (_line(value) or "").removeprefix("refs/heads/") or None,
    "date": lambda value: parse_date(str(value)),
    "environment": _environment,
    "packages": _packages,
    "not_run": lambda value: [case_id(str(item)) for item in (value if isinstance(value, list) else [value])],
}
