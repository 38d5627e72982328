import pytest

from nightbench_verdicts.compare import compare
from tests.verdicts.lab import Lab, bench_id, failing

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


@pytest.mark.parametrize(
    ("properties", "leaps"),
    [
        ({"ours_timing": "cuda-events"}, [bench_id(0)]),
        ({"ours_flops": 1100}, [bench_id(0)]),
        ({"ours_device_busy_ms": None, "ours_latency_ms": 0.02}, [bench_id(0)]),
        ({"ours_flops": 10_000}, []),
    ],
)
def test_unlike_conditions_hide_none_unless_the_work_grew_as_much(properties, leaps):
    lab = Lab(runs=2, properties={"ours_timing": "cupti", "ours_flops": 1000})
    report = lab.night(slow={0: 10}, edit={bench_id(0): {"properties": properties}})
    assert (report.status, report.leaps) == ("inconclusive" if leaps else "pass", leaps)


@pytest.mark.parametrize(("factor", "status"), [(10, "inconclusive"), (1, "pass")])
@pytest.mark.parametrize("outcome", [failing(), {"outcome": "skipped"}], ids=["failed", "skipped"])
def test_a_base_without_the_reading_hides_none(outcome, factor, status):
    lab = Lab(runs=2)
    lab.night(edit={bench_id(0): outcome | {"properties": {"ours_device_busy_ms": None}}})
    assert compare(lab.state, lab.snapshots[-1], lab.snapshot(slow={0: factor}, pr=1)).whole().status == status


@pytest.mark.parametrize(("times", "status"), [((10, 1, 1), "inconclusive"), ((1, 1, 1), "pass")])
def test_lambdas_that_cannot_be_paired_hide_none(times, status):
    def lambdas(night, *times):
        return {
            f"t[lambda at 0x7f12ab3{night}c{index}50]": {"properties": {"ours_device_busy_ms": time}}
            for index, time in enumerate(times)
        }

    lab = Lab(32, runs=1, edit=lambdas(1, 1, 1))
    assert lab.night(edit=lambdas(2, *times)).status == status
