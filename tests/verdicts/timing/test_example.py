"""The case that docs/verdicts.md works through."""

import copy
import math

import pytest

from tests.verdicts.lab import Lab, case


def night(lab, **times):
    """Each case goes round 100, 101.6, 100 and 98.4 µs, from its own place."""
    run = len(lab.reports)
    usual = {f"k{n}": 100 * math.exp(0.016 * (0, 1, 0, -1)[(run + n) % 4]) for n in range(100)}
    return lab.night({id: {"properties": {"ours_latency_ms": time / 1000}} for id, time in (usual | times).items()})


@pytest.fixture(scope="module")
def history():
    lab = Lab(runs=0)
    for run in range(16):
        night(lab, **({f"k{run}": 115} if run in (5, 7, 9, 11) else {}))
    return lab


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([107, 100], ["watched", "unchanged"]),
        ([107, 108], ["watched", "regressed"]),
        ([105, 105, 105], ["watched", "watched", "regressed"]),
        ([103.1, 103.1, 103.1], ["unchanged", "unchanged", "regressed"]),
        ([140], ["regressed"]),
    ],
)
def test_the_manuals_example(history, readings, expected):
    lab = copy.deepcopy(history)
    found = [case(night(lab, k0=time), "k0") for time in readings]
    assert (found[0].base, round(math.log1p(found[0].noise), 3)) == (pytest.approx(0.1), 0.041)
    assert ["watched" if one.watched else one.verdict for one in found] == expected
