import pytest

from tests.verdicts.lab import Lab, bench_id

HISTORIES = {
    "a speed-up that was seen once": [dict.fromkeys(range(5), 0.1)],
    "steps that pass for noise": [{0: factor} for factor in (10, 10, 12, 0.1, 6, 0.5)],
}


@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_a_tenfold_slowdown_never_passes(history):
    lab = Lab(8, runs=2)
    for slow in history:
        lab.night(slow=slow)

    report = lab.night(slow=history[-1] | {0: history[-1][0] * 10})

    assert report.status == "fail" or (report.status, report.leaps) == ("inconclusive", [bench_id(0)])


def test_a_regression_or_a_rival_accounts_for_one():
    assert Lab().night(slow={0: 10}).leaps == []
    assert Lab().night(slow={0: 10}, rivals={0: 10}).leaps == []
