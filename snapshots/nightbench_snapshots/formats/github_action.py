"""github-action-benchmark: its custom JSON, a list of `{name, unit, value}`, and its history, `data.js`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from nightbench_schemas.meta import Commit
from nightbench_snapshots.formats.measurements import Case, Measurement, Origin, date_in
from nightbench_snapshots.parsing.json_input import mapping, objects
from nightbench_snapshots.parsing.text import one_line
from nightbench_snapshots.parsing.units import Better, direction_of

SCRIPT = b"window.BENCHMARK_DATA"
SIGN = re.compile(rb'\A(?:\[\s*\{(?=[^}]*"(?:unit|value)"\s*:)|' + re.escape(SCRIPT) + rb')|"benches"\s*:\s*\[')

_CUSTOM: dict[str, Better] = {"customBiggerIsBetter": "higher", "customSmallerIsBetter": "lower"}
_SMALLER_IS_BETTER = ("cargo", "go", "benchmarkluau", "googlecpp", "catch2", "julia", "jmh", "benchmarkdotnet")


def divide(records: Sequence[Any]) -> list[Any]:
    """The records, with a history divided into one for each entry, each of them a whole history itself."""
    histories = [mapping(mapping(record).get("entries")) for record in records]
    if not any(histories):
        return list(records)
    return [
        {"entries": {suite: [entry]}}
        for history in histories
        for suite, entries in history.items()
        for entry in objects(entries)
    ]


def read_json(name: str, records: Sequence[Any]) -> Iterator[Measurement]:
    """`records` are what `divide` gives."""
    suites = {suite for record in records for suite in mapping(mapping(record).get("entries"))}
    if not suites and all({"name", "unit"} <= mapping(record).keys() for record in records):
        yield from (_measurement(record, "", Origin(), index) for index, record in enumerate(records))
    for index, record in enumerate(records if suites else ()):
        ((suite, (entry,)),) = record["entries"].items()
        # Teams keep a suite for each machine or platform, so suites are never compared with each other.
        origin = _origin(name, entry, suite if len(suites) > 1 else "")
        for bench in objects(entry.get("benches")):
            yield _measurement(bench, str(entry.get("tool")), origin, index)


def _measurement(bench: Mapping[str, Any], tool: str, origin: Origin, row: int) -> Measurement:
    # For Go, older versions keep the rest of the output line after the unit.
    unit = str(bench.get("unit") or "").partition("\t")[0].strip()
    better = _CUSTOM.get(tool) or direction_of(unit) or ("lower" if tool in _SMALLER_IS_BETTER else None)
    extras: dict[str, str | float] = {key: str(bench[key]) for key in ("range", "extra") if bench.get(key)}
    case = Case(str(bench.get("name") or "").strip())
    return Measurement(case, bench.get("value"), unit, better=better, extras=extras, origin=origin, row=row)


def _origin(name: str, entry: Mapping[str, Any], testbed: str) -> Origin:
    commit = mapping(entry.get("commit"))
    sha, committed_at = str(commit.get("id") or ""), date_in(name, commit.get("timestamp"))
    change = None
    with suppress(ValidationError):
        change = Commit(
            sha=sha,
            committed_at=committed_at,
            author=one_line(str(mapping(commit.get("author")).get("name") or "")) or None,
            subject=one_line(str(commit.get("message") or "").partition("\n")[0]),
        )
    return Origin(testbed=testbed, commit=sha, date=date_in(name, entry.get("date")) or committed_at, change=change)
