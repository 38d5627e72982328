import json

import numpy as np
import pytest

from nightbench_schemas.report import CaseReport, Report
from nightbench_verdicts import case_list
from nightbench_verdicts.case_list import CaseList
from nightbench_verdicts.compact_report import CompactReport

EVERYTHING = {
    "id": "m::gemm[M=4]",
    "outcome": "passed",
    "verdict": "regressed",
    "reason": "It slowed.",
    "base": 1.0,
    "value": 2.0,
    "unit": "ms",
    "change": 1.0,
    "kind": "benchmark",
    "op": "gemm",
    "params": {"N": 8, "causal": True, "scale": 1.0},
    "metric": "latency_ms",
    "noise": 0.02,
    "experimental": True,
    "finding": "f1",
    "watched": True,
    "renamed_from": "m::mm[M=4]",
    "implementation": "ours",
    "standing": {"rival": "torch", "value": 4.0, "ratio": 0.5, "runs_behind": 3},
    "roofline": {"tflops": 1.5, "bandwidth_tbs": 0.5, "intensity": 3.0, "roof_key": "fp16", "bound": "memory"},
    "metrics": [{"name": "memory", "verdict": "missing"}, {"name": "tokens", "verdict": "new", "value": 3.0}],
    "code": "changed",
    "explanation": "`block` 4 → 8.",
    "differences": [{"what": "block", "before": 4, "after": [8, 1]}],
    "kernels": [{"name": "mm", "before": {"grid": [2, 1]}, "changed": ["name"]}],
}
CASES = [
    CaseReport(id="m::gone[M=4]", outcome=None, verdict="missing", reason="It is gone."),
    CaseReport(**EVERYTHING),
    CaseReport(**EVERYTHING | {"id": "m::other", "metrics": EVERYTHING["metrics"][1:], "standing": None}),
]


def test_every_field_survives_being_stored():
    assert EVERYTHING.keys() == CaseReport.model_fields.keys()
    assert list(CaseList.from_bytes(CaseList.of(CASES).to_bytes())) == CASES


@pytest.mark.parametrize("cases", [CASES, []])
def test_its_json_is_the_models(monkeypatch, cases):
    monkeypatch.setattr(case_list, "_BATCH", 2)
    report = Report(status="fail", cases=cases)
    ours, theirs = CompactReport.of(report).to_json(), report.model_dump_json()
    assert json.loads(ours, object_pairs_hook=list) == json.loads(theirs, object_pairs_hook=list)


def test_chosen_cases_keep_their_own_metrics():
    cases = CaseList.of(CASES)
    assert list(cases.take(np.array([2, 0]))) == [CASES[2], CASES[0]]
    assert list(cases[1:].with_ids(["m::other", "m::unknown"])) == [cases[-1]] == CASES[2:]
    assert cases.rows_of_metric("memory").tolist() == [-1, 0, -1]
    assert cases.rows_of_metric("tokens").tolist() == [-1, 1, 2]
