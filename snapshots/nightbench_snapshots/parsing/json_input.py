"""Parses untrusted JSON: checks its size and depth first, and accepts comments and trailing commas."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from nightbench_schemas.limits import Limits
from nightbench_snapshots.errors import LimitError, SnapshotError
from nightbench_snapshots.parsing.numerals import normalise_number

_CHUNK = 2**20
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")], _STEP[list(b"]}")] = 1, -1
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_BETWEEN_ITEMS = re.compile(r"\s*,?\s*")
_LAST_WORD = re.compile(r"[\w.+\\-]*[\s\0]*")
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
# C's printf spells the non-finite numbers in lower case.
_LOOSE = re.compile(rf"({_STRING})|,(?=\s*[\]}}])|-?\b(nan|inf)\b", re.DOTALL)


class FloatWithText(float):
    """A number that remembers its spelling: the version 2.10 is not 2.1, and a hash can look like 12e4567."""

    text: str

    def __new__(cls, text: str) -> "FloatWithText":
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __str__(self) -> str:
        return self.text


class CutOffError(SnapshotError):
    """The file ends inside a value."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self._text = text

    def salvage(self, key: str) -> dict[str, Any]:
        """The top-level object as far as its list `key`, with the items of that list that are whole."""
        decoder = json.JSONDecoder(strict=False)
        content: dict[str, Any] = {}
        if opening := re.search(rf'"{key}"\s*:\s*\[', self._text):
            with suppress(ValueError, RecursionError):
                position = opening.end()
                content = decoder.decode(self._text[:position] + "]}")
                while gap := _BETWEEN_ITEMS.match(self._text, position):
                    item, position = decoder.raw_decode(self._text, gap.end())
                    content[key].append(item)
        return content


def load(name: str, data: bytes, limits: Limits, *, spelling: bool = False) -> Any:
    """Parses UTF-8, allowing `NaN`, comments and trailing commas. With `spelling`, floats keep their text."""
    unclosed = _check_limits(name, data, limits)
    if not spelling:
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:
            pass
    text = _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), data.decode(errors="ignore"))
    text = _LOOSE.sub(lambda match: match[1] or ("NaN" if match[2] else " "), text)
    try:
        return json.loads(text, parse_float=FloatWithText if spelling else None, strict=False)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise CutOffError(f"{name}: the file is empty") from error
        # The error lies in the last word, or in a string that never ends.
        if unclosed and (_LAST_WORD.fullmatch(text, error.pos) or error.msg.startswith("Unterminated")):
            raise CutOffError(f"{name}: the file is cut off", text) from error
        place = f"line {error.lineno}, column {error.colno}"
        raise SnapshotError(f"{name}: not valid JSON at {place}: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise SnapshotError(f"{name}: a number is too long or the values are nested too deeply") from error


def _check_limits(name: str, data: bytes, limits: Limits) -> bool:
    """Checks the nesting and the number of values, and returns whether a bracket stays open."""
    depth = values = quotes = 0
    carried = b""
    for offset in range(0, len(data), _CHUNK):
        chunk = _ESCAPE.sub(b"", carried + data[offset : offset + _CHUNK])
        carried = b"\\" if chunk.endswith(b"\\") else b""
        marks = np.frombuffer(chunk.translate(None, _NOT_STRUCTURE), np.uint8)
        is_quote = marks == ord('"')
        steps = _STEP[marks[~is_quote & ((quotes + np.cumsum(is_quote)) % 2 == 0)]]
        quotes += int(is_quote.sum())
        if depth + np.cumsum(steps).max(initial=0) > limits.max_depth:
            raise LimitError(f"{name}: values are nested more than {limits.max_depth} deep (max_depth)")
        depth += int(steps.sum())
        values += int((steps >= 0).sum())
        if values > limits.max_json_values:
            raise LimitError(f"{name}: it holds more than {limits.max_json_values:,} values (max_json_values)")
    return depth > 0


def number(value: object) -> float | None:
    """A finite number, also one written as a string."""
    if isinstance(value, str):
        value = normalise_number(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        result = float(value)
    except OverflowError:
        return None
    return result if math.isfinite(result) else None


def mapping(value: object) -> Mapping[str, Any]:
    """The value if it is an object, else an empty one."""
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Mapping[str, Any]]:
    """The objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def flag(value: object) -> bool:
    """A boolean, also one written as a string or a number."""
    return str(value).strip().lower() in ("true", "1", "yes")
