"""The recorded runs, and slowdowns planted in them."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from nightbench_schemas.meta import Meta
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.read import read_path
from nightbench_verdicts.timing.measurements import preferred_times

RATES = ("tflops", "bandwidth_tbs")


def read_nights(folder: Path) -> dict[str, Snapshot]:
    """The TileOPs nights by month and day, in order."""
    return {night.name[5:]: read_path(night) for night in sorted((folder / "tileops").iterdir())}


def read_repeats(folder: Path, *, clocks: bool = True) -> list[Snapshot]:
    """A snapshot for each round. None says that its card was shared: that is for the rule to notice."""
    rounds: dict[int, dict[str, dict[str, str | float]]] = {}
    with (folder / "h200-repeats.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            case = f"repeats::{row['op']}[{row['case']}]"
            properties = rounds.setdefault(int(row["round"]), {}).setdefault(case, {"op": row["op"]})
            names = {"busy_ms": "device_busy_ms", "p10_ms": "device_busy_p10_ms", "p90_ms": "device_busy_p90_ms"}
            for name in (*names, "n_samples", "flops", "bytes", *(["sm_clock_mhz"] if clocks else [])):
                properties[f"{row['impl']}_{names.get(name, name)}"] = row[name]
    snapshots = []
    for number, cases in sorted(rounds.items()):
        builder = SnapshotBuilder()
        for case, properties in cases.items():
            builder.add(case, "benchmark", "passed", properties=properties)
        snapshots.append(builder.build(Meta(commit=f"{number + 1:02x}" * 20, subject="ours")))
    return snapshots


def subject_times(snapshot: Snapshot, subject: str) -> dict[str, float]:
    readings = snapshot.readings
    rows = zip(readings.case.tolist(), readings.implementation, preferred_times(readings)[0].tolist(), strict=True)
    return {snapshot.cases.id[case]: time for case, name, time in rows if name == subject and time > 0}


def slowed(snapshot: Snapshot, subject: str, cases: set[str], factor: float) -> Snapshot:
    """The subject's times, rates and ratios scaled in those cases. Times are rounded as their file rounds them."""
    readings = snapshot.readings
    chosen = np.array([snapshot.cases.id[case] in cases for case in readings.case])
    ours = chosen & (np.array(readings.implementation) == subject)
    numbers = dict(readings.numbers)
    for name, values in readings.numbers.items():
        if name.startswith(("device_busy", "latency")):
            step = readings.resolution.get(name, np.zeros(len(values)))
            scaled = np.where(step > 0, np.round(values * factor / np.where(step > 0, step, 1)) * step, values * factor)
            numbers[name] = np.where(ours, scaled, values)
        elif name in RATES or name == "ratio":
            numbers[name] = np.where(chosen if name == "ratio" else ours, values / factor, values)
    return replace(snapshot, readings=replace(readings, numbers=numbers))
