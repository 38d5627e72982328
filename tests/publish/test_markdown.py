import pytest
from markdown_it import MarkdownIt

from nightbench_publish.markdown import LIMIT, gate_markdown, report_markdown
from nightbench_schemas.report import CaseReport, EnvironmentChange, Finding, Report, RunRef, Suspect
from tests.publish.helpers import gate_of
from tests.support.judging import judge_all
from tests.support.sweeps import sweep_night

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def case(name, verdict="regressed", change=0.25, reason="It is slower."):
    return CaseReport(
        id=name, outcome="passed", verdict=verdict, reason=reason, base=0.004, value=0.005, unit="ms", change=change
    )


def report_full_of(text, count=1):
    return Report(
        status="fail",
        headline=text,
        reasons=[f"{text} again"],
        testbed=text,
        baseline=RunRef(commit="b" * 40),
        findings=[Finding(id="1", kind=text, title=text, suspect_details=[Suspect(sha="c" * 40, subject=text)])]
        * count,
        cases=[case(text, verdict, reason=text) for verdict in ("regressed", "improved")] * count,
        environment_changes=[EnvironmentChange(key=text, before=text, after=None)] * count,
    )


def test_the_worst_comes_first_and_the_unchanged_are_only_counted():
    cases = [case("a", "improved", -0.9), case("b"), case("c", change=21), case("d", "broke", None)]
    counts = {"unchanged": 1200, "regressed": 2}
    report = Report(status="fail", testbed="H200", cases=[*cases, case("e", "unchanged")], verdict_counts=counts)
    text = report_markdown(report, "https://bench.example/kernels/runs/1")
    assert [line.split("`")[1] for line in text.splitlines() if line.startswith("| `")] == ["d", "c", "b", "a"]
    assert "| `b` | regressed | 4.00 µs | 5.00 µs | \\+25% | It is slower. |" in text
    assert "2 regressed, 1,200 unchanged · [full report](https://bench.example/kernels/runs/1)" in text


def test_a_removed_package_is_absent():
    assert "| `torch` | `torch` | `absent` |" in report_markdown(report_full_of("torch"), "https://bench.example")


def test_users_text_adds_no_markup_and_mentions_nobody():
    def structure(text):
        gate, reports = gate_of(report_full_of(text), reasons=[text], pending=True)
        tokens = PARSER.parse(gate_markdown(text, gate, reports))
        spans = [child for token in tokens for child in token.children or ()]
        assert not any("@" in span.content for span in spans if span.type == "text")
        markup = [span.type for span in spans if span.type not in ("text", "code_inline")]
        return [(token.type, token.content if token.type == "html_block" else "") for token in tokens], markup

    hostile = "# @team </details> <img src=x> | ``` [a](http://x) **b**\n\n---\n- <!--"
    assert structure(hostile) == structure("plain")


@pytest.mark.parametrize(("testbeds", "whole"), [(1, True), (12, True), (200, False)])
def test_a_gate_of_any_size_fits_in_a_comment(testbeds, whole):
    gate, reports = gate_of(*[report_full_of("界*" * 300, 60 if whole else 2)] * testbeds)
    text = gate_markdown("kernels", gate, reports)
    assert LIMIT / 4 < len(text.encode()) <= LIMIT
    assert text.startswith("## ❌ Nightbench: fail")
    assert text.count("<details>") == text.count("</details>")
    assert (text.count("[full report]") == testbeds) is whole
    assert ("does not fit" in text) is not whole


def test_what_the_base_already_had_is_folded_away():
    findings = [
        Finding(id="1", kind="failure", title="Old", inherited=True),
        Finding(id="2", kind="failure", title="New"),
    ]
    shown, _, folded = report_markdown(Report(status="fail", findings=findings)).partition("<details>")
    assert "- New (failure, observed)" in shown
    assert "- Old (failure, observed, the base has it too)" in folded


def test_what_is_left_out_is_counted():
    report = Report(status="fail", cases=[case(f"case{number}") for number in range(1050)])
    assert "… and 1,000 more." in report_markdown(report)
    assert len(report_markdown(report, limit=1000).encode()) <= 1000


def test_a_gate_without_runs_says_why():
    gate, reports = gate_of(reasons=["No results have arrived."], pending=True)
    text = gate_markdown("kernels", gate, reports)
    assert "waiting" in text
    assert "- No results have arrived." in text


def test_a_regression_leads_with_its_explanation_and_names_stay_text():
    explanation = "`<img> @team | k` now spills: registers 255 → 32."
    finding = Finding(id="1", kind="regression", title="It slowed", explanation=explanation)
    slower = case("a").model_copy(update={"explanation": explanation})
    html = PARSER.render(report_markdown(Report(status="fail", findings=[finding], cases=[slower])))
    shown = "<code>&lt;img&gt; @team | k</code> now spills: registers 255 → 32."
    assert f"<li>{shown}<br>It slowed" in html
    assert f"<td>{shown} It is slower.</td>" in html


def test_the_mean_speed_and_the_best_improvements_are_given():
    report = judge_all([*map(sweep_night, (1, 2, 3)), sweep_night(4, speedup=64)])
    report.cases = [one for one in report.cases if one.verdict == "improved"]
    text = gate_markdown("kernels", *gate_of(report))
    assert "**Speed:** 2.00× faster, as the geometric mean of 6 cases; at worst equal in gemm" in text
    assert r"**Best improvements:** 64.0× faster in gemm\[4096-fp16\]" + "\n" in text
