"""Google Benchmark's `--benchmark_format=json`. The repetitions of a benchmark are one case."""

import re
from collections import Counter
from functools import partial
from statistics import median

from nightbench_schemas.case_ids import with_label
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.columns.dialect import names_a_metric
from nightbench_snapshots.columns.values import Value
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.formats.benchmark_json import NO_TIME, Json, executable, finish, scalars, timing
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
    own = executable(context.get("executable"))
    for benchmark, rows in _repetitions(objects(content.get("benchmarks"))).items():
        _add(name, builder, f"{program}::{benchmark}" if program else benchmark, rows, own)
    about = {key: context.get(key) for key in ("commit", *ENVIRONMENT_KEYS)}
    machine = {key: context.get(key) for key in ("num_cpus", "cpu_scaling_enabled", "library_build_type")}
    sizes = ((number(cache.get(key)) or 0 for key in ("level", "size")) for cache in objects(context.get("caches")))
    caches = [f"L{level:.0f} {size:.0f}" for level, size in sizes]
    about["environment"] = machine | {"cpu_caches": ", ".join(caches) or None}
    return finish(name, builder, about, context.get("date"))


def _repetitions(rows: list[Json]) -> dict[str, list[Json]]:
    """The measured rows of each benchmark or, where only aggregates were reported, its median or mean."""
    names = {str(row.get("name")) for row in rows}
    measured: dict[str, list[Json]] = {}
    aggregates: dict[str, dict[str, Json]] = {}
    namesakes = _Namesakes()
    for row in rows:
        name = str(row.get("name") or row.get("run_name") or "(unnamed)")
        suffixed = _AGGREGATE.fullmatch(name)
        # Before version 1.5 only the name shows an aggregate.
        old = (
            "run_type" not in row and suffixed and (suffixed[2] in ("BigO", "RMS") or f"{suffixed[1]}_stddev" in names)
        )
        if row.get("run_type") == "aggregate" or old:
            benchmark = str(row.get("run_name") or (suffixed[1] if suffixed else name))
            statistic = str(row.get("aggregate_name") or (suffixed and suffixed[2]))
            aggregates.setdefault(namesakes.name(benchmark, row, statistic), {})[statistic] = row
        else:
            measured.setdefault(namesakes.name(name, row, row.get("repetition_index")), []).append(row)
    for benchmark, by_name in aggregates.items():
        if typical := by_name.get("median") or by_name.get("mean"):
            measured.setdefault(benchmark, [typical])
    return measured


class _Namesakes:
    """Numbers the benchmarks that were registered under one name, whose rows would otherwise pass for repetitions."""

    def __init__(self) -> None:
        self._instances: dict[str, dict[str, int]] = {}
        self._seen: Counter[tuple[str, str]] = Counter()

    def name(self, benchmark: str, row: Json, repetition: object) -> str:
        """The first keeps the name. Before version 1.5.4, only a repetition that comes again shows another."""
        if "family_index" in row:
            instances = self._instances.setdefault(benchmark, {})
            instance = f"{row['family_index']} {row.get('per_family_instance_index')}"
            place = instances.setdefault(instance, len(instances) + 1)
        else:
            self._seen[benchmark, str(repetition)] += 1
            place = 1 if repetition is None else self._seen[benchmark, str(repetition)]
        return benchmark if place == 1 else with_label(benchmark, str(place))


def _add(file: str, builder: SnapshotBuilder, case: str, rows: list[Json], own: dict[str, Value]) -> None:
    add = partial(builder.add, case, "benchmark", properties=own)
    timed: list[Json] = []
    samples = []
    for row in rows:
        if flag(row.get("error_occurred")):
            add("failed", message=str(row.get("error_message") or ""))
        elif flag(row.get("skipped")):
            add("skipped", message=str(row.get("skip_message") or ""))
        elif (time := number(row.get("real_time"))) is None or time < 0:
            add("failed", message=NO_TIME)
        elif (scale := _MS_PER_UNIT.get(str(row.get("time_unit", "ns")).strip().lower())) is None:
            raise SnapshotError(f"{file}: {quoted(case)} has the unknown time_unit {quoted(row['time_unit'])}")
        elif time == 0:
            # The optimiser removed the loop: nothing failed, and nothing was measured.
            add("passed", message=NO_TIME)
        else:
            timed.append(row)
            samples.append(time * scale)
    if timed:
        add("passed", properties=_counters(timed) | own | timing(samples))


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
