import random
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from nightbench_service.db.tables import JudgementRow, RunRow, UploadRow
from nightbench_service.history.replay import expire_other_engines
from nightbench_snapshots.packed import PACK_VERSION
from nightbench_snapshots.read import read_path
from nightbench_snapshots.write import write_snapshot
from tests.support.judging import judge_all
from tests.support.nights import FIRST_NIGHT, bench_id, commit, night, sha


def story(length=13):
    """softmax is slow from night 6 on; relu fails on nights 3 and 4."""
    return [
        night(number, slow={"softmax": 1.5} if number >= 6 else None, failing=["relu"] if number in (3, 4) else [])
        for number in range(length)
    ]


def verdicts(report):
    return {case["id"]: case["verdict"] for case in report["cases"] if case["verdict"] != "unchanged"}


def commits_of_runs(api, project="kernels"):
    return [run["commit"] for run in api.get(f"/projects/{project}/runs")["items"]]


def everything(api, project):
    """What a project shows, without the ids and addresses that differ between projects."""
    runs = api.get(f"/projects/{project}/runs")["items"][::-1]
    commits = {run["id"]: run["commit"] for run in runs}
    findings = [
        (
            found["key"],
            found["state"],
            found["runs"],
            *(commits.get(found[f"{at}_run_id"]) for at in ("opened", "last", "closed")),
        )
        for found in api.get(f"/projects/{project}/findings", state="all")["items"]
    ]
    return [api.get(f"/runs/{run['id']}/report") for run in runs], sorted(findings)


def test_every_report_equals_diff_whatever_the_order_of_upload(api, tmp_path):
    folders = [tmp_path / str(number) for number in range(len(story()))]
    for folder, snapshot in zip(folders, story(), strict=True):
        write_snapshot(snapshot, folder)
    for folder in folders:
        api.upload(folder, "ordered")
    for folder in random.Random(1).sample(folders, len(folders)):
        api.upload(folder, "shuffled")

    reports, findings = everything(api, "ordered")
    snapshots = [read_path(folder) for folder in folders]
    assert reports == [judge_all(snapshots[: end + 1]).model_dump(mode="json") for end in range(len(snapshots))]
    assert [finding[1:] for finding in sorted(findings, key=lambda finding: finding[1])] == [
        ("open", 7, sha(6), sha(12), None),
        ("recovered", 2, sha(3), sha(4), sha(5)),
    ]
    assert everything(api, "shuffled") == (reports, findings)


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 2, 1), (2, 1, 3)])
def test_the_graph_orders_runs_against_their_dates(api, order):
    for number in order:
        api.upload(night(number, date=FIRST_NIGHT - timedelta(days=number)))

    assert commits_of_runs(api) == [sha(3), sha(2), sha(1)]


def test_dates_order_runs_that_have_no_graph(api):
    for number in (2, 3, 1):
        api.upload(night(number, commits=[]))

    assert commits_of_runs(api) == [sha(3), sha(2), sha(1)]


def test_commits_of_a_night_without_results_become_suspects_afterwards(api):
    for number in range(5):
        api.upload(night(number))
    run_id = api.upload(night(6, slow={"softmax": 2}))
    culprit = commit(5, 4, paths=["kernels/softmax.py"]).model_dump(mode="json")
    body = {"commits": [culprit], "head": sha(5), "date": (FIRST_NIGHT + timedelta(days=5)).isoformat()}

    assert [api.post("/projects/kernels/commits", body)["added"] for _ in range(2)] == [1, 0]
    assert api.get(f"/runs/{run_id}/report")["findings"][0]["suspects"][0] == sha(5)


def test_testbeds_have_histories_of_their_own(api):
    api.upload(night(1))
    api.upload(night(2, gpu="MI300X", slow={"gemm": 3}))

    assert verdicts(api.get(f"/runs/{api.upload(night(3))}/report")) == {}
    assert [(bed["name"], bed["runs"]) for bed in api.get("/projects/kernels/testbeds")["items"]] == [
        ("NVIDIA H200", 2),
        ("MI300X", 1),
    ]


@pytest.mark.parametrize("fields", [{"pr": 7, "merge_base": sha(4)}, {"pr": 7}, {"branch": "tuning"}])
def test_work_that_forked_is_judged_at_its_fork_and_stays_out_of_history(api, fields):
    ids = [api.upload(night(number, slow={"gemm": 0.5} if number > 4 else None)) for number in range(7)]
    fork = night(8, slow={"relu": 1.5}, commit=sha("b"), commits=[commit("b", "a"), commit("a", 4)])

    run_id = api.upload(fork, **fields)

    assert api.get(f"/runs/{run_id}")["baseline_id"] == ids[4]
    assert verdicts(api.get(f"/runs/{run_id}/report")) == {bench_id("relu"): "regressed"}
    assert verdicts(api.get(f"/runs/{api.upload(night(9, slow={'gemm': 0.5}))}/report")) == {}


def test_a_pull_request_takes_its_merge_base_when_that_run_arrives_later(api):
    older = api.upload(night(1))
    run_id = api.upload(night(2, commit=sha("a"), commits=[commit("a", 3), commit(3, 1)]), pr=7, merge_base=sha(3))
    assert api.get(f"/runs/{run_id}")["baseline_id"] == older

    exact = api.upload(night(3, commits=[commit(3, 1)]))

    assert api.get(f"/runs/{run_id}")["baseline_id"] == exact


def test_a_pull_request_from_an_unknown_merge_base_has_no_baseline(api):
    api.upload(night(1))

    run = api.get(f"/runs/{api.upload(night(2, commits=[]), pr=7, merge_base=sha('long ago'))}")

    assert (run["baseline_id"], run["status"]) == (None, "inconclusive")


def test_without_a_graph_a_pull_request_is_judged_by_date(api):
    ids = [api.upload(night(number, commits=[])) for number in (1, 2, 5)]

    assert api.get(f"/runs/{api.upload(night(3, commits=[]), pr=7)}")["baseline_id"] == ids[1]


def test_a_changed_setting_has_every_run_judged_again(api):
    ids = [api.upload(snapshot) for snapshot in story(8)]
    assert api.get(f"/runs/{ids[6]}")["status"] == "fail"

    api.call("PATCH", "/projects/kernels", json={"settings": {"verdicts": {"min_change": 0.8}}})

    assert api.get(f"/runs/{ids[6]}")["status"] == "pass"
    assert api.get("/projects/kernels/findings")["items"] == []


def test_reports_of_another_engine_or_cache_format_are_made_again(api, service):
    run_id = [api.upload(snapshot) for snapshot in story(3)][-1]
    report = api.get(f"/runs/{run_id}/report")
    with service.database.write() as connection:
        connection.execute(update(RunRow).values(engine=-1))
        connection.execute(update(JudgementRow).values(data=b"unreadable"))
        connection.execute(update(UploadRow).values(pack_version=-1, packed=b"unreadable"))

    expire_other_engines(service)

    assert api.get(f"/runs/{run_id}/report") == report
    with service.database.read() as connection:
        assert set(connection.scalars(select(UploadRow.pack_version))) == {PACK_VERSION}


def test_few_states_are_kept_and_old_runs_can_still_be_compared(api, service):
    ids = [api.upload(snapshot) for snapshot in story(17)]
    with service.database.read() as connection:
        kept = connection.scalars(select(JudgementRow.run_id).filter_by(part="state")).all()

    assert sorted(kept) == [ids[0], ids[10], *ids[-4:]]
    assert verdicts(api.get(f"/projects/kernels/compare/{sha(5)}...{sha(7)}")) == {bench_id("softmax"): "regressed"}
