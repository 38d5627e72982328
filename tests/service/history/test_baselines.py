"""What a run is judged against, in the service and in `diff` alike."""

from datetime import timedelta

import pytest
from sqlalchemy import select

from nightbench_service.db.tables import JudgementRow
from nightbench_snapshots.read import read_path
from nightbench_snapshots.write import write_snapshot
from nightbench_verdicts.compare import judge_last
from tests.support.nights import FIRST_NIGHT, OPS, commit, night, sha
from tests.support.servers import sqlite_only

FAST, SLOW = {"gemm": 0.5}, {"gemm": 1.4}
GEMM, DOCS, OTHER = ["kernels/gemm.py"], ["docs/usage.md"], ["kernels/util.py"]


@pytest.fixture
def judged(api, tmp_path):
    """Uploads the snapshots, and returns the last one's report once it is known to be `diff`'s too."""
    folders = []

    def judged(*snapshots):
        for snapshot in snapshots:
            folders.append(tmp_path / f"run{len(folders)}")
            write_snapshot(snapshot, folders[-1])
            run_id = api.upload(folders[-1])
        report = api.get(f"/runs/{run_id}/report")
        assert report == judge_last([read_path(folder) for folder in folders]).model_dump(mode="json")
        return report

    return judged


def at(name, day, *commits, **options):
    return night(day, commit=sha(name), commits=list(commits), **options)


def leg(number, version, **options):
    date = FIRST_NIGHT + timedelta(days=number, hours=int(version == "new"))
    return night(number, packages={"torch": version}, **{"date": date} | options)


def outcome(report):
    return report["status"], report["baseline"] and report["baseline"]["commit"]


def gate(api, name, **params):
    return api.get(f"/projects/kernels/commits/{sha(name)}/gate", **params)


def findings(api):
    return [(one["kind"], one["state"]) for one in api.get("/projects/kernels/findings", state="all")["items"]]


def test_commits_that_were_forced_off_a_branch_are_no_baseline(api, judged):
    judged(*map(night, range(3)), night(3, slow=FAST, failing=["relu"]), night(4, slow=FAST, failing=["relu"]))

    assert outcome(judged(at("a", 5, commit("a", 2)))) == ("pass", sha(2))
    assert findings(api) == [("failure", "removed")]
    late = at("dropped", 6, commit("dropped", 4), slow=FAST)
    assert outcome(judged(late, at("b", 7, commit("b", "a")))) == ("pass", sha("a"))


@sqlite_only
def test_a_slowdown_that_was_dropped_and_comes_back_is_news_again(judged):
    slow = {"gemm": 10}
    rebased = at("again", 4, commit("again", "other"), commit("other", 2), slow=slow)

    assert outcome(judged(*map(night, range(3)), night(3, slow=slow), rebased)) == ("fail", sha(2))


@sqlite_only
def test_a_force_push_past_every_measured_commit_leaves_no_baseline(judged):
    assert outcome(judged(night(1), night(2), at("a", 3, commit("a", 0), slow=SLOW))) == ("inconclusive", None)


@sqlite_only
def test_a_gap_in_the_graph_is_no_force_push(judged):
    assert outcome(judged(night(1), night(2), night(5, slow=SLOW))) == ("fail", sha(2))


@sqlite_only
def test_a_branch_that_is_rebased_forks_again(judged):
    judged(night(1), night(2), at("t", 3, commit("t", 2), branch="topic"))
    judged(at(3, 4, commit(3, 2), slow=SLOW))

    assert outcome(judged(at("u", 5, commit("u", 3), branch="topic", slow=SLOW))) == ("pass", sha(3))


@sqlite_only
def test_a_pull_request_is_not_judged_against_a_dropped_commit(judged):
    judged(night(1), night(2, slow=FAST), at("a", 4, commit("a", "unmeasured"), commit("unmeasured", 0)))
    pull = at("p", 5, commit("p", "unmeasured"), pr=7, merge_base=sha("unmeasured"))

    assert outcome(judged(pull)) == ("inconclusive", None)


@sqlite_only
def test_diff_takes_the_forms_of_a_hash_for_one_commit(judged):
    short = night(2, commit=sha(2)[:7], commits=[])

    assert outcome(judged(night(1), short, night(3, slow=FAST), at("a", 4, commit("a", 2)))) == ("pass", sha(2))


@sqlite_only
@pytest.mark.parametrize(
    ("theirs", "ours", "trouble", "status"),
    [
        (GEMM, DOCS, {"slow": SLOW}, "inconclusive"),
        (GEMM, DOCS, {"failing": ["gemm"]}, "inconclusive"),
        (OTHER, OTHER, {"slow": SLOW}, "inconclusive"),
        ([], OTHER, {"slow": SLOW}, "inconclusive"),
        (OTHER, GEMM, {"slow": SLOW}, "fail"),
        (DOCS, OTHER, {"slow": SLOW}, "fail"),
        (GEMM, DOCS, {}, "pass"),
    ],
)
def test_a_base_older_than_the_merge_base_fails_only_what_points_to_the_pull_request(
    api, judged, theirs, ours, trouble, status
):
    commits = commit("p", "b", paths=ours), commit("b", 2, paths=theirs)

    report = judged(night(1), night(2), at("p", 3, *commits, pr=7, merge_base=sha("b"), base_branch="main", **trouble))

    assert (report["status"], gate(api, "p", pr=7)["status"], report["unmeasured_merge_base"]) == (
        status,
        status,
        sha("b"),
    )
    assert ("older than the merge base" in report["headline"] and "may be main's" in report["headline"]) == (
        status == "inconclusive"
    )
    assert "judged against the merge base" not in api.http.get("/kernels/pull/7").text
    api.upload(at("b", 4, commits[1], **trouble))
    assert gate(api, "p", pr=7)["status"] == "pass"
    assert "judged against the merge base" in api.http.get("/kernels/pull/7").text


@sqlite_only
def test_the_targets_next_run_shows_a_merge_base_that_was_not_named(judged):
    b = commit("b", 2, paths=GEMM)
    judged(night(1), night(2), at("c", 3, commit("c", "b"), b, slow=SLOW))

    assert outcome(judged(at("p", 4, commit("p", "b", paths=DOCS), b, pr=7, slow=SLOW))) == ("inconclusive", sha(2))


def test_each_matrix_leg_is_judged_against_itself(api, judged):
    for number in range(3):
        judged(leg(number, "old", slow={"gemm": 3}), leg(number, "new"))

    assert outcome(judged(leg(3, "old", slow={"gemm": 3}, failing=["relu"]))) == ("fail", sha(2))
    assert outcome(judged(leg(3, "new"))) == ("pass", sha(2))
    assert gate(api, 3)["status"] == "fail"
    assert findings(api) == [("failure", "open")]
    assert outcome(judged(leg(4, "old", slow={"gemm": 3}))) == ("pass", sha(3))
    assert findings(api) == [("failure", "recovered")]
    assert outcome(judged(leg(5, "new", pr=7, merge_base=sha(3), slow={"gemm": 3}))) == ("fail", sha(3))


@sqlite_only
def test_a_new_version_of_a_dependency_is_no_matrix_leg(judged):
    assert outcome(judged(leg(1, "old"), leg(2, "new"), leg(3, "old", slow=SLOW))) == ("fail", sha(2))


@sqlite_only
def test_a_matrix_keeps_few_states(api, service):
    for number in range(8):
        for version in ("old", "new"):
            api.upload(leg(number, version, ops=OPS[:1]))

    with service.database.read() as connection:
        assert len(connection.scalars(select(JudgementRow.run_id).filter_by(part="state")).all()) == 1 + 2 * 4


@sqlite_only
@pytest.mark.parametrize(
    ("rerun", "status"),
    [
        ({"packages": {"torch": "new"}}, "fail"),
        ({"ops": OPS[1:], "subset": True}, "fail"),
        ({"ops": OPS[:1], "subset": True}, "pass"),
        ({}, "pass"),
    ],
)
def test_a_pull_requests_failure_stands_until_that_case_runs_again_in_that_environment(api, rerun, status):
    api.upload(leg(1, "old"))
    pull = {"commit": sha("p"), "commits": [commit("p", 1)], "pr": 7, "packages": {"torch": "old"}}
    api.upload(night(2, failing=["gemm"], **pull))
    api.upload(night(3, **pull | rerun))

    assert gate(api, "p", pr=7)["status"] == status
    for path in ("/kernels/pull/7", "/kernels"):
        assert ("gemm is wrong" in api.http.get(path).text.partition("All runs of")[0]) == (status == "fail")


@sqlite_only
def test_a_rerun_does_not_clear_a_slowdown_of_everything(api):
    for number in range(4):
        api.upload(night(number))
    for note in ("first", "second"):
        api.upload(night(4, slow=dict.fromkeys(OPS, 10)), note=note)

    assert gate(api, 4)["status"] != "pass"


@sqlite_only
@pytest.mark.parametrize(("paths", "status"), [(DOCS, "inconclusive"), (["requirements.txt"], "fail")])
def test_another_environment_fails_no_pull_request_that_changes_no_code(judged, paths, status):
    pull = at("p", 3, commit("p", 1, paths=paths), pr=7, slow=SLOW, packages={"torch": "new"})

    assert judged(leg(1, "old"), pull)["status"] == status


@sqlite_only
def test_a_base_that_left_a_case_out_passes_no_pull_request_that_has_it(judged):
    ops = [f"op{number}" for number in range(20)]
    judged(night(1, ops=ops), night(2, ops=ops[1:], subset=True))

    assert judged(night(3, ops=ops, slow={"op0": 10}, pr=7))["status"] == "inconclusive"


@sqlite_only
def test_a_run_of_the_commit_on_another_branch_clears_nothing(api):
    api.upload(night(1))
    api.upload(night(2, slow=SLOW))
    api.upload(night(2, slow=SLOW), branch="tags/v1", date="2026-02-01")

    assert gate(api, 2)["status"] == "fail"


@sqlite_only
@pytest.mark.parametrize(("paths", "status"), [(DOCS, "inconclusive"), (GEMM, "fail")])
def test_a_failure_that_the_base_left_out_needs_a_path_to_be_the_pull_requests(judged, paths, status):
    pull = at("p", 3, commit("p", 2, paths=paths), pr=7, failing=["gemm"])

    assert judged(night(1), night(2, ops=OPS[1:], subset=True), pull)["status"] == status
