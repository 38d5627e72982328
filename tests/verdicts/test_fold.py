import json
import random
import subprocess
import sys
from dataclasses import replace

import pytest

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.metrics import Metric
from nightbench_snapshots.merge import merge
from nightbench_verdicts.compare import across, compare
from nightbench_verdicts.fold import judge
from nightbench_verdicts.state import State
from tests.support.judging import judge_all
from tests.verdicts.lab import Lab, bench_id, check_id, commit, failing, named, sha, snapshot_of


def test_diff_keeps_the_commits_of_a_night_without_results():
    lab = Lab(runs=0)
    first = snapshot_of(lab.cases(), 1)
    empty = replace(snapshot_of({}, 2), commits=[commit(2, "lib/gemm.py", parents=[1])])
    last = replace(snapshot_of(lab.cases(slow={0: 2}), 3), commits=[commit(3, "README.md", parents=[2])])
    report = judge_all([first, empty, last])
    (finding,) = report.findings
    assert (report.run.number, finding.suspects, finding.commit_range) == (2, [sha(2)], [sha(3), sha(2)])


def test_commits_without_parents_are_taken_as_listed():
    lab = Lab(runs=1)
    last = replace(lab.snapshot(slow={0: 2}), commits=[commit(2), commit("a", "gemm.py"), commit(1), commit("older")])
    assert judge_all([*lab.snapshots, last]).findings[0].suspects == [sha("a"), sha(2)]


@pytest.mark.parametrize("outsider", [{"testbed": "other"}, {"pr": 3}])
def test_other_testbeds_and_pull_requests_are_no_part_of_a_history(outsider):
    lab = Lab(runs=1)
    report = judge_all([*lab.snapshots, lab.snapshot(slow={0: 0.5}, **outsider), lab.snapshot()])
    assert (report.run.number, named(report)) == (2, {})


def test_diff_needs_a_snapshot():
    with pytest.raises(NightbenchError):
        judge_all([])


def test_the_engine_imports_no_pandas():
    code = "import sys, nightbench_verdicts.compare; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def eventful_nights(seed):
    """Cases for ten nights with steps, a shift, failures and absences; readings are rounded, so that many tie."""
    chance = random.Random(seed)
    lab = Lab(chance.choice([5, 40]), runs=0, noise=0.01, tests=4, seed=seed, rivals=seed % 3 > 0)
    lab.times = lab.times.round(1) + 0.1
    nights, slow = [], {}
    for night in range(10):
        slow |= {chance.randrange(5): 1.5 if night == 3 else chance.choice([0.9, 1, 1.03, 1.06])}
        machine = 1.2 if night >= 6 else 1
        cases = lab.cases(
            {index: machine * slow.get(index, 1) for index in range(40)},
            machine,
            edit={check_id(chance.randrange(4)): failing()},
            without=[bench_id(chance.randrange(5, 20))],
        )
        nights.append(in_unit(cases, lambda time: round(time, 3)))
    return nights


def in_unit(cases, convert):
    return {
        id: case | {"properties": {k: convert(v) if k.endswith("_ms") else v for k, v in case["properties"].items()}}
        for id, case in cases.items()
    }


def judged(nights):
    lab = Lab(runs=0)
    return [
        (report.status, named(report), [(finding.id, finding.cases) for finding in report.findings])
        for report in map(lab.night, nights)
    ]


@pytest.mark.parametrize("seed", range(6))
def test_neither_the_order_of_cases_nor_the_unit_of_time_changes_a_verdict(seed):
    nights, chance = eventful_nights(seed), random.Random(seed)
    expected = judged(nights)
    assert any("regressed" in verdicts.values() for _, verdicts, _ in expected)

    def shuffled(mapping):
        return dict(chance.sample(list(mapping.items()), len(mapping)))

    mixed = [
        shuffled({id: case | {"properties": shuffled(case["properties"])} for id, case in cases.items()})
        for cases in nights
    ]
    assert judged(mixed) == expected
    for scale in (1e-3, 1e6):
        assert judged([in_unit(cases, lambda time, scale=scale: time * scale) for cases in nights]) == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_a_runs_uploads_changes_nothing(seed):
    chance = random.Random(seed)

    def report():
        runs = []
        for number, cases in enumerate(eventful_nights(seed)[4:], 1):
            parts = [snapshot_of(dict(list(cases.items())[shard::3]), number, shard=str(shard)) for shard in range(3)]
            runs.append(merge(chance.sample(parts, 3)))
        return judge_all(runs)

    assert report() == report()


@pytest.mark.parametrize("seed", range(12))
def test_any_readings_give_a_report_that_is_valid_json(seed):
    chance = random.Random(seed)
    values = [0.0, -1.0, 1e-300, 1e149, 1e300, 1.0, 1.0, 2.0, "0.0001", "nan", "inf", "1e999", "-1e308", "1.7e308"]
    names = ["latency_ms", "device_busy_ms", "device_busy_p10_ms", "device_busy_p90_ms", "n_samples", "flops", "bytes"]
    names += ["bandwidth_tbs", "sm_clock_mhz", "first_call_ms", "compile_self_ms", "score"]

    def any_case():
        properties = {
            f"{who}_{name}": chance.choice(values) for who in ("ours", "torch") for name in chance.sample(names, 7)
        }
        return {
            "kind": chance.choice(["test", "benchmark", "benchmark", "benchmark", "compile"]),
            "outcome": chance.choice(["passed"] * 5 + ["failed", "skipped"]),
            "properties": properties | {"max_abs_err": chance.choice(values)},
        }

    state, meta = State(), {"environment": {"gpu": "H200"}, "subject": "ours", "metrics": {"score": Metric()}}
    runs = [
        snapshot_of({f"m::{index}": any_case() for index in range(chance.choice([0, 2, 60, 60]))}, night, **meta)
        for night in range(6)
    ]
    for snapshot in runs:
        state, report = judge(state, snapshot, restart=chance.random() < 0.1)
        state = State.from_bytes(state.to_bytes())
        json.dumps(report.model_dump(mode="python", exclude={"run", "baseline"}), allow_nan=False, default=str)
        assert all(case.reason.endswith(".") for case in report.cases)
    assert compare(state, runs[-1], runs[0]).whole().headline
    assert across(runs[-1], runs[0]).headline
