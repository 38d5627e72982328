import pytest

from nightbench_schemas.decisions import Decisions
from nightbench_schemas.metrics import Metric
from nightbench_verdicts.compare import compare
from tests.verdicts.lab import Lab, bench_id, case, failing, findings, named, sha

DECLARED = {"tokens": Metric(unit="tokens/s", better="higher")}


def lab_with_metrics():
    return Lab(runs=2, metrics=DECLARED, properties={"ours_tokens": 100, "ours_peak_memory_bytes": 4096})


def without(name):
    return {bench_id(0): {"properties": {f"ours_{name}": None}}}


@pytest.mark.parametrize(
    ("name", "status", "verdicts"),
    [("tokens", "inconclusive", {bench_id(0): "missing"}), ("peak_memory_bytes", "pass", {})],
)
def test_a_metric_that_vanishes_beside_a_time_is_reported_until_it_returns(name, status, verdicts):
    lab = lab_with_metrics()
    assert compare(lab.state, lab.snapshots[-1], lab.snapshot(edit=without(name), pr=1)).whole().status == status

    first, second = lab.nights(2, edit=without(name))

    (finding,) = findings(first, "missing")
    assert (first.status, named(first), finding.cases) == (status, verdicts, [bench_id(0)])
    assert name in finding.title
    assert [one.name for one in case(first, 0).metrics if one.verdict == "missing"] == [name]
    assert (second.status, [one.id for one in second.findings]) == ("pass", [finding.id])
    assert lab.night().closed == {finding.id: "recovered"}


def test_a_metric_that_is_no_longer_declared_is_lost_too():
    assert lab_with_metrics().night(metrics={}).status == "inconclusive"


def test_a_failure_or_a_restart_loses_no_metric():
    lab = lab_with_metrics()
    assert not findings(lab.night(edit={bench_id(0): failing(properties={"ours_tokens": None})}), "missing")
    assert not findings(lab.night(edit=without("tokens"), restart=True), "missing")


def test_accepting_the_loss_does_not_accept_that_the_case_vanishes():
    (finding,) = lab_with_metrics().night(edit=without("tokens")).findings

    def report(**options):
        lab = lab_with_metrics()
        lab.decisions = Decisions(findings=(finding,))
        return lab.night(commit=sha(3), **options)

    assert report(edit=without("tokens")).status == "pass"
    assert findings(report(without=[bench_id(0)]), "missing")
