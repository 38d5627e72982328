from xml.etree import ElementTree

import pytest

from nightbench_schemas.triage import Accept
from tests.client.helpers import case_id, pull_request_variables
from tests.support.github import ACTIONS_TOKEN, READ_ONLY_TOKEN, Answer, running_github
from tests.support.nights import sha
from tests.support.servers import free_port

SLOW = {"op3": 0.8}


def test_exit_statuses(nightbench, quiet_nights, store):
    store(4, SLOW)
    assert "PASS" in nightbench("gate", "--commit", sha(3)[:8]).out
    out = nightbench("gate", "--commit", sha(4), status=1).out
    assert f"regressed {case_id('op3')} 400 µs 800 µs 2.00×" in " ".join(out.split())
    assert "no results" in nightbench("gate", "--commit", sha(9), status=3).out
    assert "INCONCLUSIVE" in nightbench("gate", "--commit", sha(1), status=3).out, "it has no baseline"
    assert "absent" in nightbench("gate", "--commit", sha(3), "--project", "absent", status=2).err
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert "no answer" in nightbench("gate", "--commit", sha(3), "--url", nowhere, status=2).err


def test_the_worst_testbed_decides_and_a_required_one_must_report(nightbench, quiet_nights, store):
    required = ["--testbed", "Test GPU", "--testbed", "Other GPU"]
    assert "Other GPU" in nightbench("gate", "--commit", sha(3), *required, "--wait", 0.3, status=3).out
    store(2, testbed="Other GPU")
    store(3, testbed="Other GPU", failing=["op1"])
    gate = nightbench("gate", "--commit", sha(3), "--json", status=1).json
    assert {report["testbed"]: report["status"] for report in gate["reports"]} == {
        "Test GPU": "pass",
        "Other GPU": "fail",
    }


def test_it_waits_for_results(nightbench, quiet_nights, store, monkeypatch):
    pauses = []

    def pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 3:
            store(4)

    monkeypatch.setattr("time.sleep", pause)
    nightbench("gate", "--commit", sha(4), "--wait", 200)
    assert pauses == [0.25, 0.5, 1]


def test_failures_of_the_base_and_experimental_cases_do_not_fail_it(nightbench, quiet_nights, store):
    store(4, failing=["op1"], experimental=["op3"])
    store(5, SLOW, failing=["op1"], experimental=["op3"], pr=7, merge_base=sha(4))
    nightbench("gate", "--commit", sha(5), "--junit", "gate.xml")
    document = ElementTree.parse("gate.xml")
    assert document.findall(".//failure") == document.findall(".//error") == []
    assert document.find(".//testcase[@name='test_op1']/skipped") is not None


def test_an_accepted_finding_does_not_fail_it(nightbench, client, project, quiet_nights, store):
    store(4, SLOW)
    nightbench("gate", "--commit", sha(4), status=1)
    client.triage_finding(project, next(client.findings(project)).id, Accept(action="accept"))
    nightbench("gate", "--commit", sha(4))


def test_files(nightbench, quiet_nights, store, tmp_path):
    store(4, SLOW)
    summary = tmp_path / "summary.md"
    summary.write_text("An earlier step\n")
    options = ["--markdown", "out/gate.md", "--junit", "out/gate.xml"]
    nightbench("gate", "--commit", sha(4), *options, env={"GITHUB_STEP_SUMMARY": summary}, status=1)
    markdown = (tmp_path / "out" / "gate.md").read_text()
    assert case_id("op3") in markdown
    assert summary.read_text() == f"An earlier step\n{markdown}\n"
    cases = ElementTree.parse("out/gate.xml").findall(".//testcase")
    assert [case.get("name") for case in cases if case.find("failure") is not None] == ["gate", "test_op3[fp16]"]
    assert len(cases) == 25

    nightbench("gate", "--commit", sha(9), *options, status=3)
    assert "no results" in ElementTree.parse("out/gate.xml").find(".//error").get("message")


def test_a_pull_requests_job_is_not_passed_by_its_branchs_run(nightbench, quiet_nights, store, tmp_path):
    store(4, SLOW, branch="feature", merge_base=sha(3))
    store(5, SLOW, branch="feature")
    nightbench("gate", "--commit", sha(5))
    nightbench("gate", env=pull_request_variables(tmp_path, 7, sha(5), sha(3)), status=3)


@pytest.fixture
def github(monkeypatch):
    with running_github(enterprise=True) as github:
        monkeypatch.setenv("GITHUB_API_URL", github.api_url)
        monkeypatch.setenv("GITHUB_REPOSITORY", github.repository)
        github.open_pull(7, sha(4), sha(3))
        yield github


def test_missing_results_are_not_left_pending_on_github(nightbench, quiet_nights, github):
    nightbench("gate", "--commit", sha(4), "--pr", 7, "--github", env={"GITHUB_TOKEN": ACTIONS_TOKEN}, status=3)
    assert [status["state"] for status in github.statuses[sha(4)]] == ["error"]
    assert "inconclusive" in github.comments[7][0]["body"]


def test_a_token_that_cannot_write_leaves_the_verdict_standing(nightbench, quiet_nights, store, github):
    store(4, pr=7, merge_base=sha(3))
    outcome = nightbench("gate", "--commit", sha(4), "--github", env={"GITHUB_TOKEN": READ_ONLY_TOKEN})
    assert "statuses=write" in outcome.err
    assert "pull_requests=write" in outcome.err


def test_a_fault_of_our_own_is_an_error_not_a_failure(nightbench, quiet_nights, github):
    github.interfere("GET", "/pulls", Answer(200, {"unheard": "of"}))
    env = {"GITHUB_TOKEN": ACTIONS_TOKEN}
    assert "fault" in nightbench("gate", "--commit", sha(3), "--pr", 7, "--github", env=env, status=2).err


def test_github_is_left_alone_unless_asked_and_needs_a_token(nightbench, quiet_nights, github):
    nightbench("gate", "--commit", sha(3), env={"GITHUB_TOKEN": ACTIONS_TOKEN})
    assert "GITHUB_TOKEN" in nightbench("gate", "--commit", sha(3), "--github", status=2).err
    assert github.requests == []


def test_the_first_line_is_the_status_that_it_exits_with(nightbench, store, quiet_nights):
    store(4, {"op3": 2})
    assert store(4, {"op3": 2}, note="rerun").status == "pass"

    assert nightbench("gate", "--commit", sha(4), status=1).out.startswith("FAIL")
    required = ["--testbed", "Absent"]
    assert nightbench("gate", "--commit", sha(3), *required, status=3).out.startswith("INCONCLUSIVE")
    assert nightbench("gate", "--commit", sha(3), "--markdown", ".", status=2).out == ""
