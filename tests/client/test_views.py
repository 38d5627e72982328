from nightbench.views import print_report
from nightbench_schemas.report import Finding, Report


def test_a_finding_leads_with_its_explanation_once(capsys):
    explanation = "`k[0]` now spills."
    evidence = [explanation, "It is beyond its noise."]
    finding = Finding(id="1", kind="regression", title="It slowed", explanation=explanation, evidence=evidence)
    print_report(Report(status="fail", findings=[finding]))
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert lines[-4:] == ["1. It slowed", explanation, "regression, observed", "It is beyond its noise."]
