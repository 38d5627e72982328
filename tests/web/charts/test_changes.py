from nightbench_schemas.report import CaseReport
from nightbench_verdicts.case_list import CaseList
from nightbench_web.charts import figure
from nightbench_web.charts.changes import changes_chart


def test_many_points_are_thinned_and_still_counted(monkeypatch):
    monkeypatch.setattr(figure, "MOST_POINTS", 4)
    timed = {"outcome": "passed", "reason": "", "unit": "ms", "base": 1, "value": 2}
    cases = [CaseReport(id=f"c{n}", verdict="unchanged" if n else "regressed", **timed) for n in range(11)]
    traces = changes_chart(CaseList.of(cases), str)["data"]
    assert [(trace["name"], trace["customdata"]) for trace in traces] == [
        ("Others (10)", ["c1", "c4", "c7", "c10"]),
        ("Regressed (1)", ["c0"]),
    ]
