"""Helpers for the readers of pytest-benchmark, Google Benchmark and nvbench files."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from statistics import median, quantiles
from typing import Any

from nightbench_schemas.case_ids import EXECUTABLE
from nightbench_schemas.snapshot import Snapshot, Source
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.columns.values import Value
from nightbench_snapshots.formats.meta_json import read_meta
from nightbench_snapshots.parsing.dates import parse_date

Json = Mapping[str, Any]

NO_TIME = "The benchmark reported no time."
"""A time of zero is what a benchmark that did not run leaves behind. As a reading it would be a great speed-up."""


def timing(samples_ms: list[float]) -> dict[str, Value]:
    """The median of repeated timings, with their spread when there is one."""
    if len(samples_ms) == 1:
        return {"latency_ms": samples_ms[0], "n_samples": 1}
    low, *_, high = quantiles(samples_ms, n=10, method="inclusive")
    middle = median(samples_ms)
    return {"latency_ms": middle, "latency_p10_ms": low, "latency_p90_ms": high, "n_samples": len(samples_ms)}


def scalars(values: Json) -> dict[str, Value]:
    """The values that can be properties."""
    return {
        key: str(value).lower() if isinstance(value, bool) else value
        for key, value in values.items()
        if isinstance(value, str | int | float)
    }


def executable(path: object) -> dict[str, Value]:
    """The property that tells a program's cases from those of its namesake in another folder."""
    folder, name = posixpath.split(posixpath.normpath(str(path or "").replace("\\", "/")))
    return {EXECUTABLE: f"{folder}/{name}"} if folder else {}


def finish(name: str, builder: SnapshotBuilder, about: dict[str, Any], date: object) -> Snapshot:
    """The snapshot of one file. `about` has the keys of `meta.json`."""
    described = read_meta(name, about, strict=False)
    snapshot = builder.build(described.meta)
    snapshot.warnings = [*described.warnings, *(f"{name}: {warning}." for warning in snapshot.warnings)]
    snapshot.incomplete = [f"{name}: {reason}." for reason in snapshot.incomplete]
    snapshot.source = Source(name, timings_only=True)
    with suppress(ValueError):
        snapshot.started_at = parse_date(str(date)).timestamp()
    return snapshot
