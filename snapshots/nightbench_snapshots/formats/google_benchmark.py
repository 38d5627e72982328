"""Google Benchmark's `--benchmark_format=json`. The repetitions of a benchmark are one case."""

import re
from statistics import median

from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.columns.dialect import names_a_metric
from nightbench_snapshots.columns.number_columns import Value
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.formats.benchmark_json import NO_TIME, Json, finish, scalars, timing
from nightbench_snapshots.formats.meta_json import ENVIRONMENT_KEYS
from nightbench_snapshots.parsing.json_input import flag, mapping, number, objects
from nightbench_snapshots.parsing.text import quoted

_MS_PER_UNIT = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "μs": 1e-3, "ms": 1.0, "s": 1e3}
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)", re.DOTALL)
_BOOKKEEPING = {
    *("name", "run_name", "run_type", "family_index", "per_family_instance_index", "repetitions", "repetition_index"),
    *("threads", "iterations", "real_time", "cpu_time", "time_unit", "aggregate_name", "aggregate_unit"),
    *("error_occurred", "error_message", "skipped", "skip_message", "bytes_per_second"),
}


def count_rows(data: bytes) -> int:
    """The number of results, found without parsing."""
    return data.count(b'"real_time"') - data.count(b'"aggregate_name"')


def recognises(content: Json) -> bool:
    return "context" in content or any("real_time" in row for row in objects(content.get("benchmarks")))


def read(name: str, content: Json, builder: SnapshotBuilder) -> Snapshot:
    context = mapping(content.get("context"))
    program = re.split(r"[/\\]", str(context.get("executable") or ""))[-1].removesuffix(".exe")
    for benchmark, rows in _repetitions(objects(content.get("benchmarks"))).items():
        _add(name, builder, f"{program}::{benchmark}" if program else benchmark, rows)
    about = {key: context.get(key) for key in ("commit", *ENVIRONMENT_KEYS)}
    about["environment"] = {key: context.get(key) for key in ("num_cpus", "cpu_scaling_enabled", "library_build_type")}
    return finish(name, builder, about, context.get("date"))


def _repetitions(rows: list[Json]) -> dict[str, list[Json]]:
    """The measured rows of each benchmark or, where only aggregates were reported, its median or mean."""
    names = {str(row.get("name")) for row in rows}
    measured: dict[str, list[Json]] = {}
    aggregates: dict[str, dict[str, Json]] = {}
    for row in rows:
        name = str(row.get("name") or row.get("run_name") or "(unnamed)")
        suffixed = _AGGREGATE.fullmatch(name)
        # Before version 1.5 only the name shows an aggregate.
        old = (
            "run_type" not in row and suffixed and (suffixed[2] in ("BigO", "RMS") or f"{suffixed[1]}_stddev" in names)
        )
        if row.get("run_type") == "aggregate" or old:
            benchmark = str(row.get("run_name") or (suffixed[1] if suffixed else name))
            aggregates.setdefault(benchmark, {})[str(row.get("aggregate_name") or (suffixed and suffixed[2]))] = row
        else:
            measured.setdefault(name, []).append(row)
    for benchmark, by_name in aggregates.items():
        if typical := by_name.get("median") or by_name.get("mean"):
            measured.setdefault(benchmark, [typical])
    return measured


def _add(file: str, builder: SnapshotBuilder, case: str, rows: list[Json]) -> None:
    timed: list[Json] = []
    samples = []
    for row in rows:
        if flag(row.get("error_occurred")):
            builder.add(case, "benchmark", "failed", message=str(row.get("error_message") or ""))
        elif flag(row.get("skipped")):
            builder.add(case, "benchmark", "skipped", message=str(row.get("skip_message") or ""))
        elif (time := number(row.get("real_time"))) is None or time < 0:
            builder.add(case, "benchmark", "failed", message=NO_TIME)
        elif (scale := _MS_PER_UNIT.get(str(row.get("time_unit", "ns")).strip().lower())) is None:
            raise SnapshotError(f"{file}: {quoted(case)} has the unknown time_unit {quoted(row['time_unit'])}")
        elif time == 0:
            # The optimiser removed the loop: nothing failed, and nothing was measured.
            builder.add(case, "benchmark", "passed", message=NO_TIME)
        else:
            timed.append(row)
            samples.append(time * scale)
    if timed:
        builder.add(case, "benchmark", "passed", properties=_counters(timed) | timing(samples))


def _counters(rows: list[Json]) -> dict[str, Value]:
    """Each counter's median. One called `flops` may be a rate, so it must not pass for our metric of that name."""

    def typical(key: str) -> float | None:
        values = [value for row in rows if (value := number(row.get(key))) is not None]
        return median(values) if values else None

    counters: dict[str, Value] = {}
    for key, first in scalars(rows[0]).items():
        if key not in _BOOKKEEPING:
            middle = None if key == "label" else typical(key)
            counters[f"{key}_counter" if names_a_metric(key) else key] = first if middle is None else middle
    if rate := typical("bytes_per_second"):
        counters["bandwidth_tbs"] = rate / 1e12
    return counters
