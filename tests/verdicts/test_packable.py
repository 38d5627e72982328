"""Large runs are judged in batches, on packed tables. With a tiny batch, a small run goes the same way."""

import numpy as np
import pytest

from nightbench_verdicts import columns
from nightbench_verdicts.compare import compare
from nightbench_verdicts.packed_column import PackedColumn
from nightbench_verdicts.state import State
from nightbench_verdicts.timing.series import Series
from tests.verdicts.lab import Lab, bench_id, failing

RETAGGED = {"properties": {"torch_device_busy_ms": None, "torch_ratio": None, "eager_device_busy_ms": 0.0025}}
NIGHTS = [
    {},
    {},
    {"slow": {3: 1.5, 4: 0.5, 9: 1.5}, "rivals": {9: 1.5}},
    {"slow": {3: 1.5}, "edit": {bench_id(0): RETAGGED, bench_id(5): failing()}},
    {"slow": 1.5, "rivals": 1.5},
    {"without": [bench_id(7)]},
    {"disturbed": ["Another process used the card."]},
    {"without": [bench_id(1)], "restart": True},
    {},
]


def history():
    second_times = {"ours_latency_ms": 3.0, "torch_latency_ms": 4.0, "ours_peak_memory_bytes": 1024}
    lab = Lab(runs=0, tests=2, properties=second_times)
    for options in NIGHTS:
        lab.night(**options)
        lab.state = State.from_bytes(lab.state.to_bytes())
    return lab, compare(lab.state, lab.snapshots[-1], lab.snapshot(slow={2: 2})).whole()


def test_batches_change_no_report_and_no_series(monkeypatch):
    whole, compared = history()
    monkeypatch.setattr(columns, "BATCH", 7)
    batched, compared_in_batches = history()

    assert isinstance(batched.state.series.recent, PackedColumn)
    assert batched.reports == whole.reports
    assert compared_in_batches == compared
    for name, values in vars(whole.state.series).items():
        np.testing.assert_array_equal(getattr(batched.state.series, name)[:], values, strict=True)


def test_writing_into_a_packed_column_is_refused_and_not_lost(monkeypatch):
    monkeypatch.setattr(columns, "BATCH", 2)
    series = Series.blank(5).packed()
    with pytest.raises(ValueError, match="read-only"):
        series.level[0] = 1
    with pytest.raises(TypeError, match="item assignment"):
        series.recent[0] = 1
