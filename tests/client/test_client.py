import pandas as pd
import pytest

from nightbench import Client, ServiceError
from nightbench.client import route
from nightbench_schemas.meta import Commit
from nightbench_schemas.triage import Acknowledge, RunDecision
from tests.client.helpers import STEADY, case_id, meta_of_night
from tests.support.nights import sha

CASE = case_id("op3")


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr("nightbench.client.PAGE_SIZE", 2)


@pytest.fixture
def slow_night(quiet_nights, store):
    return store(4, {"op3": 0.8}, environment={"gpu": "Test GPU", "driver": "1"})


def test_lists_are_paged_and_filtered(client, project, slow_night, store):
    store(5, pr=7, merge_base=sha(3))
    assert [run.commit for run in client.runs(project, branch="main")] == [sha(4), sha(3), sha(2), sha(1)]
    assert [run.id for run in client.runs(project, status="fail")] == [slow_night.id]
    assert [run.commit for run in client.runs(project, pr=7)] == [sha(5)]
    assert [run.commit for run in client.runs(project, since=meta_of_night(4)["date"], branch="main")] == [sha(4)]
    assert len({case.id for case in client.cases(project)}) == 2 * len(STEADY)
    assert [(testbed.name, testbed.runs) for testbed in client.testbeds(project)] == [("Test GPU", 4)]


def test_a_run_and_its_cases(client, slow_night):
    assert client.run(slow_night.id).benchmarks.passed == len(STEADY)
    assert [case.id for case in client.report(slow_night.id, verdicts=["regressed", "broke"]).cases] == [CASE]
    assert client.case(slow_night.id, CASE).readings["ours"]["latency_ms"] == 0.8


def test_environment_changes(client, project, store):
    for number in (1, 2):
        store(number, environment={"gpu": "Test GPU", "driver": f"57{number}.1"})
    (difference,) = client.environment_changes(project)
    assert [(change.key, change.after) for change in difference.changes] == [("driver", "572.1")]


def test_history_is_a_data_frame(client, project, slow_night):
    history = client.history(project, CASE)
    assert history["value"].tolist() == pytest.approx([0.4, 0.4, 0.4, 0.8])
    assert history["rival.torch"].tolist() == pytest.approx([0.8] * 4)
    assert history.index[-1] == pd.Timestamp(meta_of_night(4)["date"])
    assert client.history(project, CASE, last=2)["commit"].tolist() == [sha(3), sha(4)]
    empty = client.history(project, CASE, last=0)
    assert empty.dtypes.to_dict() == history.drop(columns="rival.torch").dtypes.to_dict()


def test_a_comparison_is_a_data_frame(client, project, slow_night, store):
    store(5, {"op3": 0.8}, branch="topic/fast #1")
    for base, head in ((sha(3)[:8], f"run:{slow_night.id}"), (sha(3), "topic/fast #1")):
        frame = client.comparison(project, base, head)
        assert frame.query("verdict == 'regressed'").index.tolist() == [CASE]
        assert (frame.loc[CASE, "change"], frame.attrs["status"]) == (pytest.approx(1), "fail")
    assert frame["value"].isna().sum() == len(STEADY)


def test_triage(client, project, slow_night):
    (finding,) = client.findings(project, state="open", kind="regression")
    decision = client.triage_finding(project, finding.id, Acknowledge(action="acknowledge", note="Mine."))
    assert client.finding(project, finding.id).acknowledged
    client.undo(project, decision.id)
    assert not client.finding(project, finding.id).acknowledged
    client.alias(project, case_id("op1"), case_id("renamed"))
    client.triage_run(slow_night.id, RunDecision(action="invalidate"))
    assert client.run(slow_night.id).invalid
    assert [decision.action for decision in client.decisions(project)] == ["invalidate", "alias", "acknowledge"]


def test_a_finding_is_assigned_and_drafted_as_an_issue(client, project, slow_night):
    (finding,) = client.findings(project, kind="regression")
    token = client.request("POST", route("projects", project, "tokens"), json={"name": project, "role": "triage"})
    assert client.assign(project, finding.id, project).assignee == project
    with Client(client.url, token.json()["secret"]) as holder:
        assert [mine.id for mine in holder.my_findings()] == [finding.id]
        client.assign(project, finding.id, None)
        assert list(holder.my_findings()) == []
    assert CASE in client.issue_draft(project, finding.id).body


def test_many_commits_go_in_several_requests(client, project, monkeypatch):
    monkeypatch.setattr("nightbench.client.COMMITS_A_REQUEST", 2)
    commits = [Commit(sha=sha(number), parents=[sha(number - 1)]) for number in range(5, 0, -1)]
    assert (client.add_commits(project, commits), client.add_commits(project, commits)) == (5, 0)


def test_a_refusal_carries_the_services_words(client, project):
    client.create_project(project, private=True)
    with Client(f"{client.url}/api/v1/", token="") as outsider, pytest.raises(ServiceError) as raised:
        outsider.project(project)
    assert (raised.value.status, raised.value.transient) == (404, False)
    assert project in str(raised.value)


def test_a_name_cannot_change_the_route():
    assert route("projects", "a/b?c#d", "..", 7) == "/projects/a%2Fb%3Fc%23d/%2E%2E/7"
