import pytest

from nightbench_schemas.ab import AbCase, AbResult
from nightbench_verdicts.ab.report import report_ab
from nightbench_verdicts.compare import compare
from nightbench_verdicts.differences.sentences import SAME_CODE
from nightbench_verdicts.differences.versions import MOST_VERSIONS
from nightbench_verdicts.fold import judge
from nightbench_verdicts.state import State
from tests.support.kernels import SPILL, SPILLING, kernel, launching
from tests.verdicts.lab import Lab, bench_id, case, failing, findings


def changing(properties, index=0):
    return {bench_id(index): {"properties": properties}}


def differences(report, index=0):
    return [(one.what, one.before, one.after) for one in case(report, index).differences]


@pytest.fixture
def lab():
    return Lab(properties=launching(kernel()) | {"block_rows": "4"})


def test_a_regression_leads_with_what_differs(lab):
    snapshot = lab.snapshot(slow={0: 7.3}, edit=changing(launching(SPILLING)))
    assert judge(State.from_bytes(lab.state.to_bytes()), snapshot) == judge(lab.state, snapshot)
    report = lab.add(snapshot)
    [finding] = findings(report, "regression")
    assert finding.explanation == finding.evidence[0] == case(report, 0).explanation == SPILL
    assert differences(report) == [
        ("_group_norm_forward_kernel local_bytes", 56, 6152),
        ("_group_norm_forward_kernel registers", 255, 32),
        ("_group_norm_forward_kernel code", "aaaa", "bbbb"),
    ]
    assert [(one.code, one.explanation, one.differences, one.kernels) for one in report.cases[1:]] == [
        ("same", None, [], [])
    ] * 15

    later = lab.night(slow={0: 7.3}, edit=changing(launching(SPILLING)))
    assert (later.findings[0].explanation, later.findings[0].evidence.count(SPILL), differences(later)) == (
        SPILL,
        1,
        [],
    )
    assert "spills less" in case(lab.night(), 0).explanation


@pytest.mark.parametrize(
    "between",
    [
        {"slow": {0: 7.3}, "disturbed": ["Another process used the card."], "edit": changing(launching(SPILLING))},
        {"edit": {bench_id(0): failing(properties=launching(kernel("other")))}},
        {"without": [bench_id(0)]},
    ],
    ids=["disturbed", "failed", "absent"],
)
def test_a_run_that_gave_no_base_is_not_compared_with(lab, between):
    lab.night(**between)
    assert case(lab.night(slow={0: 7.3}, edit=changing(launching(SPILLING))), 0).explanation == SPILL


def test_a_harmless_change_is_shown_once_and_not_blamed_later(lab):
    edit = changing({"block_rows": "8"})
    assert differences(lab.night(edit=edit)) == [("block_rows", 4, 8)]
    lab.nights(2, edit=edit)
    slow = case(lab.night(slow={0: 3}, edit=edit), 0)
    assert (slow.differences, slow.explanation) == ([], SAME_CODE)


def test_the_same_commit_with_other_code_is_another_autotuner_choice():
    lab = Lab(properties=launching(kernel()), tree="abcd")
    report = lab.night(slow={0: 2}, edit=changing(launching(kernel(code="bbbb", block=[32, 1, 1]))))
    assert report.findings[0].explanation.startswith("Same source, another autotuner choice")


def test_code_that_could_not_be_read_is_neither_same_nor_changed(lab):
    slow = case(lab.night(slow={0: 3}, edit=changing(launching(kernel(code=None)))), 0)
    assert (slow.verdict, slow.code, slow.explanation) == ("regressed", None, None)


def test_a_renamed_kernel_beside_a_transfer_has_the_same_code():
    def named(name):
        return launching(kernel(name), {"name": "Memset (Device)", "ms": 0.001}) | {"ours_code_id": "equal"}

    slow = case(Lab(properties=named("old")).night(slow={0: 3}, edit=changing(named("new"))), 0)
    assert (slow.code, slow.differences, slow.explanation) == ("same", [], SAME_CODE)


@pytest.mark.parametrize("dropped", ["ours_kernels", "ours_code_id"])
def test_either_property_is_enough(dropped):
    lab = Lab(properties={name: value for name, value in launching(kernel()).items() if name != dropped})
    report = lab.night(slow={0: 7.3}, edit=changing(launching(SPILLING) | {dropped: None}))
    assert [case(report, index).code for index in (0, 1)] == ["changed", "same"]


@pytest.mark.parametrize("runs", [1, 2, 6])
def test_properties_of_any_harness_are_shown_unless_they_change_on_every_run(runs):
    def stamps(night):
        return {"started": f"2026-01-0{night + 1} 02:00", "speedup": f"1.2{night}", "worker_pid": str(900 + night)}

    lab = Lab(runs=0)
    for night in range(runs):
        lab.night(properties=stamps(night) | {"block_rows": "4", "algo": "tree", "torch_algo": "a"})
    now = stamps(runs) | {"block_rows": "16", "algo": "ring", "torch_algo": "b", "never_seen": "1"}
    report = lab.night(slow={0: 3}, properties=now)
    assert differences(report) == [("block_rows", 4, 16), ("algo", "tree", "ring")]
    assert report.findings[0].explanation == "Properties changed: `block_rows` 4 → 16 and `algo` `tree` → `ring`."


def test_history_shows_that_a_plain_looking_property_is_volatile():
    lab = Lab(runs=0)
    for night in range(12):
        report = lab.night(slow={0: 3 if night == 11 else 1}, properties={"port": str(night)})
    assert (case(report, 0).verdict, differences(report), len(lab.state.versions)) == ("regressed", [], 2 * 16)


def test_a_comparison_is_against_its_base_alone(lab):
    base = lab.snapshot(edit=changing({"block_rows": "8"}), disturbed=["Another process used the card."])
    lab.add(base)
    report = compare(lab.state, base, lab.snapshot(slow={0: 7.3}, edit=changing(launching(SPILLING)))).whole()
    assert case(report, 0).explanation == f"{SPILL[:-1]}; `block_rows` 8 → 4."


def test_code_that_changes_every_night_keeps_the_state_bounded(lab):
    for night in range(2 * MOST_VERSIONS):
        lab.night(edit=changing(launching(kernel(code=str(night)))))
    assert len(lab.state.versions) == 15 + MOST_VERSIONS


def test_peak_memory_is_judged_and_explained():
    lab = Lab(properties={"ours_peak_memory_bytes": 2**20, "splits": "1"})
    report = lab.night(edit=changing({"ours_peak_memory_bytes": 2**21, "splits": "2"}))
    [finding] = report.findings
    assert (report.status, finding.kind, finding.change) == ("pass", "metric", 1)
    assert finding.explanation == "A property changed: `splits` 1 → 2."


@pytest.mark.parametrize(
    ("after", "packages", "blame"),
    [(SPILLING, "2", "kernel"), (kernel(), "1", "unattributed"), (kernel(), "2", "environment")],
)
def test_only_changed_code_blames_the_kernel(after, packages, blame):
    lab = Lab(rivals=False, properties=launching(kernel()), packages={"triton": "1"})
    reports = lab.nights(2, slow={0: 7.3}, edit=changing(launching(after)), packages={"triton": packages})
    assert [report.status for report in reports] == (
        ["fail", "pass"] if after is SPILLING else ["inconclusive", "fail"]
    )
    assert reports[-1].findings[0].blame == blame


@pytest.mark.parametrize(("factor", "status"), [(1.05, "pass"), (1.5, "inconclusive")])
def test_the_same_code_is_watched_and_reported_once_its_move_lasts(lab, factor, status):
    first, second = lab.nights(2, slow={0: factor})
    assert (first.status, first.findings, first.watched[0].explanation) == (status, [], SAME_CODE)
    assert case(first, 0).reason.endswith("its machine code has not changed.")
    [finding] = second.findings
    assert (second.status, finding.explanation, finding.first_bad) == ("fail", SAME_CODE, first.run)


def test_a_spike_of_the_same_code_fails_nothing(lab):
    reports = [lab.night(slow={0: 3}), *lab.nights(2)]
    assert [(one.status, one.findings) for one in reports] == [("inconclusive", []), ("pass", []), ("pass", [])]


@pytest.mark.parametrize(("codes", "status"), [("ab", "fail"), ("aa", "pass"), ("bab", "pass"), ([None, None], "pass")])
def test_new_code_fails_at_once_where_first_alarms_seldom_last(codes, status):
    lab = Lab(properties=launching(kernel(code=None)), edit=changing(launching(kernel(code=codes[0]))))
    for index in range(1, 9):
        lab.night(slow={index: 1.3}, edit=changing(launching(kernel(code=codes[-2]))))
        lab.night(edit=changing(launching(kernel(code=codes[-2]))))
    report = lab.night(slow={0: 1.08}, edit=changing(launching(kernel(code=codes[-1]))))
    assert (report.status, len(report.watched)) == (status, status == "pass")


def test_code_that_changed_with_the_first_of_two_readings_is_still_the_cause():
    lab = Lab(properties=launching(kernel()))
    lab.night(slow={0: 7.3}, rivals={0: 7.3}, edit=changing(launching(SPILLING)))
    report = lab.night(slow={0: 7.3}, edit=changing(launching(SPILLING)))
    assert (report.status, report.findings[0].explanation) == ("fail", SPILL)


def test_an_ab_explains_its_regressions_and_judges_memory():
    lab = Lab(runs=1, properties=launching(kernel()) | {"ours_peak_memory_bytes": 1e6})
    head = lab.snapshot(edit=changing(launching(SPILLING)) | changing({"ours_peak_memory_bytes": 2e6}, 2))
    figures = {"kind": "benchmark", "verdict": "regressed", "metric": "device_busy_ms", "base": 1, "rounds": 5}
    cases = [
        AbCase(id=bench_id(index), value=1 + change, change=change, low=change - 0.01, high=change + 0.01, **figures)
        for index, change in enumerate((6.3, 0.2))
    ]
    report = report_ab(
        AbResult(base="a", head="b", cases=cases), lab.snapshots[0], head, [], lab.settings, lab.decisions
    ).whole()
    assert [(one.kind, one.blame, one.explanation) for one in report.findings][:2] == [
        ("regression", "kernel", SPILL),
        ("regression", "unattributed", SAME_CODE),
    ]
    assert (differences(report)[0][1:], findings(report, "metric")[0].cases) == ((56, 6152), [bench_id(2)])
