"""airspeed velocity's result files, versions 1 and 2: one for each machine, commit and environment."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.formats.measurements import Case, Measurement, Origin, date_in, parameter
from nightbench_snapshots.parsing.json_input import mapping
from nightbench_snapshots.parsing.text import quoted

SIGN = re.compile(rb'"commit_hash"\s*:|"benchmark_version"\s*:\s*\{')
INDEX = "benchmarks.json"
"""It has the units and the names of the parameters."""
MACHINE = "machine.json"

_INDEX_SIGN = re.compile(rb'"param_names"\s*:')
_MOST_FAILURES = 10_000
"""One null stands for every combination, and must not be made to fill the memory."""
_TYPE = re.compile(r"(time_?raw|time|peak_?mem|mem|track)", re.IGNORECASE)
_UNITS = {"time": "seconds", "timeraw": "seconds", "mem": "bytes", "peakmem": "bytes"}
_METRICS = {"mem": "memory", "memory": "memory", "peakmem": "peak_memory", "peakmemory": "peak_memory"}


def is_index(name: str, head: bytes) -> bool:
    return name.endswith(INDEX) and _INDEX_SIGN.search(head) is not None


def read_json(name: str, records: Sequence[Any], index: Mapping[str, Any]) -> Iterator[Measurement]:
    for row, record in enumerate(map(mapping, records)):
        if "commit_hash" not in record or "params" not in record:
            continue
        origin, columns = _origin(name, record), record.get("result_columns")
        for benchmark, given in mapping(record.get("results")).items():
            if isinstance(columns, list) and isinstance(given, list):
                result = dict(zip(map(str, columns), given, strict=False))
            else:
                result = given if isinstance(given, dict) else {"result": given}
            for measurement in _measurements(name, benchmark, result, mapping(index.get(benchmark))):
                yield replace(measurement, origin=origin, row=row)


def _measurements(
    file: str, benchmark: str, result: Mapping[str, Any], described: Mapping[str, Any]
) -> Iterator[Measurement]:
    """A value for each combination of the parameters: null where it failed, and NaN where it was skipped."""
    prefix = _TYPE.match(benchmark.rpartition(".")[2])
    kind = str(described.get("type") or (prefix[1].lower().replace("_", "") if prefix else ""))
    unit, metric = str(described.get("unit") or _UNITS.get(kind, "")), _METRICS.get(kind, "")
    axes = [axis for axis in _list(result.get("params")) if isinstance(axis, list)]
    names = list(map(str, _list(described.get("param_names"))))
    if len(set(names)) != len(axes):
        names = [f"param{place}" for place in range(1, len(axes) + 1)]
    count, given = math.prod(map(len, axes)), result.get("result")
    values = given if isinstance(given, list) else [given]
    if given is None and count <= _MOST_FAILURES:
        values = [None] * count
    if len(values) != count:
        raise SnapshotError(f"{file}: {quoted(benchmark)} has {len(values)} results for {count} sets of parameters")
    for point, value in zip(product(*axes), values, strict=True):
        params = {name: parameter(str(text).strip("'\"")) for name, text in zip(names, point, strict=True)}
        skipped = isinstance(value, float) and math.isnan(value)
        yield Measurement(
            Case.of(benchmark, "", params),
            value,
            unit,
            metric,
            "lower" if metric else None,
            outcome="failed" if value is None else "skipped" if skipped else "passed",
            message="asv skipped it." if skipped else "asv records it as failed.",
            extras={"timing": "wall-clock"} if kind.startswith("time") else {},
        )


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _origin(name: str, record: Mapping[str, Any]) -> Origin:
    """asv keeps a history for each machine and environment, so each pair is a testbed."""
    facts, requirements = mapping(record.get("params")), mapping(record.get("requirements"))
    pinned = [f"{package}{version or ''}" for package, version in sorted(requirements.items())]
    environment = record.get("env_name") or "-".join([f"py{record.get('python', '')}", *pinned])
    known = {key: facts.get(key) for key in ("arch", "cpu", "os", "ram", "python")}
    return Origin(
        gpu=str(facts.get("gpu") or ""),
        testbed=" ".join(filter(None, map(str, (facts.get("machine") or "", facts.get("gpu") or "", environment)))),
        commit=str(record["commit_hash"]),
        date=date_in(name, record.get("date")),
        about={"environment": known, "packages": {key: value or None for key, value in requirements.items()}},
    )
