"""Readings as `<implementation>_<metric>` properties again: the inverse of `SnapshotBuilder.add`."""

import math

from nightbench_schemas.snapshot import Readings, Snapshot
from nightbench_snapshots.columns.dialect import ANCHORS
from nightbench_snapshots.columns.rounding import format_to_resolution


def is_rounded(readings: Readings) -> bool:
    return any((column > 0).any() for column in readings.resolution.values())


def flat_properties(snapshot: Snapshot) -> list[dict[str, str]]:
    """All the properties of each case. If any time is rounded, each time is written to its own resolution."""
    readings = snapshot.readings
    values: list[dict[str, str]] = [{} for _ in range(len(readings))]
    resolutions = readings.resolution if is_rounded(readings) else {}
    for metric, column in readings.numbers.items():
        steps = resolutions[metric].tolist() if metric in resolutions else None
        for row, number in enumerate(column.tolist()):
            if math.isfinite(number):
                values[row][metric] = (
                    format_to_resolution(number, steps[row]) if steps else repr(number).removesuffix(".0")
                )
    for metric, texts in readings.texts.items():
        for row, text in enumerate(texts):
            if text is not None:
                values[row][metric] = text
    properties = [dict(own) for own in snapshot.cases.properties]
    for case, implementation, metrics in zip(readings.case.tolist(), readings.implementation, values, strict=True):
        if ANCHORS.isdisjoint(metrics):
            # Its time was unreadable. Without one, the rest would not be read back as a reading.
            metrics["latency_ms"] = ""
        properties[case] |= {f"{implementation}_{metric}": text for metric, text in metrics.items()}
    return properties
