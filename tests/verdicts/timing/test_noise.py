import numpy as np
import pytest

from nightbench_verdicts.timing.noise import own_noise, shrink
from nightbench_verdicts.timing.parameters import PARAMETERS
from tests.verdicts.lab import Lab, bench_id, case, having


def test_own_noise_is_a_standard_deviation_that_a_rare_spike_does_not_move():
    errors = np.random.default_rng(0).normal(0, 0.01, (500, 24))
    assert np.median(own_noise(errors, PARAMETERS)[0]) == pytest.approx(0.01, rel=0.06)
    errors[:, :2], errors[:, 2] = 0.5, np.nan
    noise, runs = own_noise(errors, PARAMETERS)
    assert (np.median(noise) < 0.012, set(runs)) == (True, {23})


def test_steps_and_the_way_back_are_not_noise():
    lab = Lab(runs=3)
    reports = [lab.night(slow={2: factor}) for factor in (1.3, 1, 1.4, 1.4)]
    assert case(reports[-1], 2).noise < 0.03


def test_steps_that_are_a_habit_are():
    lab = Lab(runs=6)
    reports = [lab.night(slow={2: factor}) for factor in (1.3, 1) * 4]
    assert case(reports[-1], 2).noise > 0.15


def test_a_case_is_as_noisy_as_its_peers_until_it_proves_otherwise():
    noise = shrink(np.full(3, 0.001), np.array([2, 6, 16]), np.full(3, 0.05), np.zeros(3), PARAMETERS)
    assert noise == pytest.approx([0.05, 0.00327, 0.00184], rel=0.01)


def test_the_same_change_is_noise_for_one_case_and_a_regression_for_another():
    lab = Lab(runs=12, noise=np.where(np.arange(16) == 4, 0.06, 0.003))
    lab.noise = 0
    report = lab.night(slow={4: 1.06, 5: 1.06})
    assert having(report, "regressed") == {bench_id(5)}
    assert case(report, 4).noise > 5 * case(report, 5).noise
    assert case(lab.night(slow={4: 2}), 4).verdict == "regressed"


def test_a_quiet_case_in_a_noisy_suite_keeps_its_precision():
    lab = Lab(runs=14, noise=np.where(np.arange(16) == 4, 0.002, 0.05))
    assert having(lab.night(slow={4: 1.04}), "regressed") == {bench_id(4)}


def test_a_case_with_two_speeds_stops_raising_alarms():
    lab = Lab(runs=3)
    reports = [lab.night(slow={2: factor}) for factor in (1.15, 1, 1.15, 1, 1.15, 1, 1, 1.15)]
    assert [report.status for report in reports[4:]] == ["pass"] * 4


def test_a_new_case_borrows_the_noise_of_the_suite():
    def threshold(noise):
        lab = Lab(noise=noise, rivals=False, runs=8, without=[bench_id(3)])
        return case(lab.nights(2, without=[])[-1], 3).noise

    assert threshold(0.002) < 0.03 < 0.1 < threshold(0.04)


def test_wide_percentiles_widen_the_noise():
    def verdict(width):
        lab = Lab(runs=0)
        for time in (1.0, 1.08):
            sides = {"ours_device_busy_p10_ms": time - width, "ours_device_busy_p90_ms": time + width}
            report = lab.night({"one": {"properties": {"ours_device_busy_ms": time, "ours_n_samples": 10, **sides}}})
        return report.cases[0].verdict

    assert (verdict(0.01), verdict(0.3)) == ("regressed", "unchanged")


@pytest.mark.parametrize("rivals", [True, False])
def test_a_noisy_suite_on_a_cpu_passes_and_still_shows_a_doubling(rivals):
    wall = {"ours_timing": "wall-clock", "torch_timing": "wall-clock"} if rivals else {"ours_timing": "wall-clock"}
    lab = Lab(24, runs=8, noise=0.08, rivals=rivals, metric="latency_ms", properties=wall)
    assert [report.status for report in lab.reports[1:]] == ["pass"] * 7
    assert having(lab.night(slow={3: 2.2}), "regressed") == {bench_id(3)}


def test_many_regressions_do_not_pass_for_the_noise_of_a_first_comparison():
    slow = {index: 1.1 + index / 100 for index in range(0, 60, 4)}
    assert having(Lab(60, runs=1, rivals=False).night(slow=slow), "regressed") == set(map(bench_id, slow))


def test_quiet_runs_are_rarely_inconclusive_or_flagged():
    lab = Lab(120, runs=5, noise=np.geomspace(0.025, 0.002, 120))
    reports = lab.nights(8)
    assert max(len(having(report, "inconclusive")) for report in reports) <= 6
    assert sum(len(having(report, "regressed")) for report in reports) <= 1


def test_rounded_readings_that_never_moved_do_not_prove_a_case_quiet():
    assert shrink(np.zeros(1), np.array([4]), np.array([0.01]), np.array([0.005]), PARAMETERS) == pytest.approx([0.01])


def test_rounding_does_not_hide_the_noise_of_a_suite_of_small_kernels():
    lab = Lab(100, runs=0, noise=0.01, metric="latency_ms")
    lab.times = np.geomspace(0.002, 0.009, 100)
    for _ in range(6):
        cases = lab.cases()
        for one in cases.values():
            one["properties"] |= {key: f"{value:.4f}" for key, value in one["properties"].items() if key != "op"}
        report = lab.night(cases)
    # Three standard deviations of a change between two such readings.
    assert np.median([one.noise for one in report.cases[60:]]) > 0.034


@pytest.mark.parametrize(("rivals", "first"), [(True, 1), (False, 3)])
def test_a_few_very_noisy_cases_seldom_fail_a_young_history(rivals, first):
    noise = np.where(np.arange(40) < 8, 0.1, 0.003)
    labs = [Lab(40, runs=4, noise=noise, rivals=rivals, seed=seed) for seed in range(6)]
    statuses = [report.status for lab in labs for report in lab.reports[first:]]
    assert statuses.count("fail") <= len(statuses) / 5


def test_a_doubling_is_never_taken_for_noise():
    slow = {0: 2, 8: 2, 16: 0.5, 24: 0.6}
    assert having(Lab(32, runs=1, rivals=False).night(slow=slow), "regressed") == {bench_id(0), bench_id(8)}


def test_a_quiet_case_among_noisy_ones_keeps_its_precision():
    report = Lab(40, runs=2, noise=np.where(np.arange(40) < 8, 0.1, 0.003)).night(slow={20: 1.08})
    assert bench_id(20) in having(report, "regressed")
    assert case(report, 20).noise < 0.05
