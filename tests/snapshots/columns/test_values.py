import numpy as np

from nightbench_snapshots.columns import values


def test_values_come_back_as_they_were_from_any_batch(monkeypatch):
    monkeypatch.setattr(values, "_BATCH", 3)
    given, kept = ["0.10", 0.1, "1,5", "", "\ud800", 7, "nan", "2e-3", "x", "0.10", 3.0], values.Values()
    for start in range(0, len(given), 2):
        kept.extend(given[start : start + 2])

    assert (len(kept), list(kept)) == (len(given), given)
    for places in ([], [0, 3, 4, 10], [8], range(len(given))):
        assert list(kept.at(np.array(places, np.int64))) == [given[place] for place in places]
