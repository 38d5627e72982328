import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from nightbench_service.db import tables
from nightbench_service.history import replay
from nightbench_service.ingest import uploads
from tests.support.nights import OPS, bench_id, commit, night, sha
from tests.support.service import make_token, parts_of

JUNIT = b'<testsuite><testcase classname="a" name="b"/></testsuite>'


def stored_rows(service):
    with service.database.read() as connection:
        counts = {
            table.name: connection.scalar(select(func.count()).select_from(table))
            for table in tables.metadata.sorted_tables
        }
    return {name: count for name, count in counts.items() if count}


def send_files(api, *files, **fields):
    return api.request("POST", "/projects/kernels/runs", files=[("files", file) for file in files], data=fields)


def test_a_folder_that_was_imported_without_its_attachments_makes_no_second_run(api):
    report, notes = ("tests.xml", JUNIT), ("notes.md", b"# The night")
    first = send_files(api, report, imported="true").json()
    again = send_files(api, report, notes, imported="true")
    assert (again.status_code, again.json()["id"]) == (200, first["id"])
    assert "already stored without notes.md" in again.json()["warnings"][-1]
    assert send_files(api, report, notes).status_code == 201


def test_an_upload_becomes_a_run_that_keeps_its_files(api):
    parts = parts_of(night(1, failing=["relu"]))
    response = api.request("POST", "/projects/kernels/runs", files=parts)

    assert response.status_code == 201
    run = api.get(f"/runs/{response.json()['id']}")
    assert response.json()["url"] == run["url"] == f"http://testserver/kernels/runs/{run['id']}"
    assert (run["commit"], run["branch"], run["testbed"]) == (sha(1), "main", "NVIDIA H200")
    assert run["tests"] == {"total": 8, "passed": 7, "failed": 1, "skipped": 0}
    assert run["environment"]["driver"] == "580.1"
    downloads = {file["name"]: api.http.get(file["url"]) for file in run["files"]}
    assert {name: download.content for name, download in downloads.items()} == dict(file for _, file in parts)
    assert downloads["meta.json"].headers["content-disposition"] == "attachment; filename*=UTF-8''meta.json"


def test_the_same_upload_again_adds_nothing(api, service):
    first = api.send(night(1))
    before = stored_rows(service)
    again = api.request(
        "POST", "/projects/kernels/runs", files=parts_of(night(1))[::-1], data={"commit": sha(1).upper()}
    )

    assert (again.status_code, again.json()["id"], again.json()["created"]) == (200, first.json()["id"], False)
    assert stored_rows(service) == before


def test_concurrent_uploads_are_each_stored_once(api):
    uploads = [parts_of(night(number)) for number in (1, 2, 3)] * 3
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(lambda files: api.request("POST", "/projects/kernels/runs", files=files), uploads))

    assert sorted(response.status_code for response in responses) == [200] * 6 + [201] * 3
    assert [run["commit"] for run in api.get("/projects/kernels/runs")["items"]] == [sha(3), sha(2), sha(1)]


def test_a_rerun_of_a_commit_is_a_new_run(api):
    assert api.upload(night(1)) != api.upload(night(1, slow={"relu": 1.001}))


def test_fields_override_the_files_and_empty_ones_are_absent(api):
    run_id = api.upload(night(1), commit=sha("other"), branch="next", testbed="rack 4", date="2026-02-03", pr="")

    run = api.get(f"/runs/{run_id}")
    assert (run["commit"], run["branch"], run["testbed"], run["pr"]) == (sha("other"), "next", "rack 4", None)
    assert run["date"] == "2026-02-03T00:00:00Z"


def test_a_bare_report_is_a_run_on_the_default_testbed(api):
    run = api.get(f"/runs/{send_files(api, ('results.xml.gz', gzip.compress(JUNIT))).json()['id']}")

    assert (run["testbed"], run["commit"], run["tests"]["passed"], run["status"]) == (
        "default",
        None,
        1,
        "inconclusive",
    )


@pytest.mark.parametrize(
    ("files", "fields", "cause"),
    [
        ([("meta.json", b"{}")], {}, "holds no results"),
        ([("results.xml", JUNIT), ("meta.json", b"{nope")], {}, "meta.json"),
        ([("results.xml", JUNIT)], {"pr": "seven"}, "pr: "),
        ([("results.xml", JUNIT)], {"commit": "main"}, "commit: "),
        ([("results.xml", JUNIT)], {"branch": "a\0b"}, "branch: "),
        ([], {"commit": "abcdef"}, "files: "),
    ],
)
def test_a_bad_upload_names_its_cause_and_stores_nothing(api, service, files, fields, cause):
    response = send_files(api, *files, **fields)

    assert response.status_code == 422
    assert response.headers["content-type"] == "application/problem+json"
    assert cause in response.json()["detail"]
    assert stored_rows(service) == {}


def test_a_failure_while_judging_stores_nothing(api, service, monkeypatch):
    monkeypatch.setattr(replay, "log_findings", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        api.send(night(1))
    assert stored_rows(service) == {}


def test_a_reserved_name_is_no_project(api):
    assert api.send(night(1), "static").status_code == 422


def test_shards_form_one_run_that_is_incomplete_until_all_arrive(api):
    api.upload(night(1))
    first = api.send(night(2, ops=OPS[:4]), run_key="ci-7", shards=2, shard="0")
    waiting = api.get(f"/runs/{first.json()['id']}")
    second = api.send(night(2, ops=OPS[4:]), run_key="ci-7", shards=2, shard="1")
    whole = api.get(f"/runs/{first.json()['id']}")

    assert (first.status_code, second.status_code, second.json()["id"]) == (201, 201, first.json()["id"])
    assert (waiting["status"], waiting["awaited_shards"], waiting["tests"]["total"]) == ("inconclusive", 1, 4)
    assert (whole["status"], whole["awaited_shards"], whole["tests"]["total"]) == ("pass", 0, 8)
    assert api.get("/projects/kernels/findings", state="all")["items"] == []
    for op in (OPS[0], OPS[-1]):
        detail = api.get(f"/runs/{whole['id']}/case", case=bench_id(op))
        assert (detail["properties"]["op"], bool(detail["readings"])) == (op, True)


def test_a_large_upload_is_judged_as_a_small_one(api, monkeypatch):
    def report(project):
        api.upload(night(1), project)
        return api.get(f"/runs/{api.upload(night(2, failing=['relu']), project, testbed='named')}/report")

    usual = report("small")
    monkeypatch.setattr(uploads, "LARGE_CASES", 0)
    assert report("large") == usual


@pytest.mark.parametrize("shares", [(OPS, ()), ((), OPS)])
def test_a_shard_that_was_dealt_no_case_completes_its_run(api, shares):
    api.upload(night(1))
    for shard, ops in enumerate(shares):
        run_id = api.upload(night(2, ops=ops, shards=2, shard=str(shard)), run_key="ci-7")

    assert api.get(f"/runs/{run_id}")["status"] == "pass"
    assert api.send(night(3, ops=())).status_code == 422


def test_a_run_whose_shards_are_all_empty_never_passes(api):
    api.upload(night(1))
    for shard in range(2):
        run_id = api.upload(night(2, ops=(), shards=2, shard=str(shard)), run_key="ci-7")

    assert api.get(f"/runs/{run_id}")["status"] == "inconclusive"


def test_a_shard_sent_anew_replaces_itself_and_another_attempt_is_another_run(api):
    key = {"run_key": "ci-7", "shards": 2, "shard": "0"}
    run_id = api.upload(night(1, ops=OPS[:4], failing=["gemm"]), **key)

    assert api.upload(night(1, ops=OPS[:4]), **key) == run_id
    run = api.get(f"/runs/{run_id}")
    assert (run["tests"]["failed"], run["awaited_shards"]) == (0, 1)
    assert api.upload(night(1, ops=OPS[:4]), **key, attempt=2) != run_id


def test_a_shard_that_comes_back_after_its_replacement_counts_again(api):
    sent = [api.send(night(1, failing=failing), run_key="ci-7", shard="0") for failing in (["gemm"], [], ["gemm"]) * 2]

    assert [response.status_code for response in sent] == [201, 201, 201, 200, 201, 201]
    assert api.get(f"/runs/{sent[0].json()['id']}")["tests"]["failed"] == 1


def test_a_shard_of_another_matrix_leg_replaces_only_its_own(api):
    def failed(version, failing):
        run_id = api.upload(night(1, failing=failing, packages={"torch": version}), run_key="ci-7", shard="0")
        return api.get(f"/runs/{run_id}")["tests"]["failed"]

    sent = [("old", ["gemm"]), ("new", []), ("new", ["relu"]), ("old", []), ("new", [])]
    assert [failed(*upload) for upload in sent] == [1, 1, 2, 1, 0]


def test_tests_from_a_job_without_a_gpu_join_the_benchmarks(api):
    run_id = api.upload(night(1, kinds=["test"], gpu=None), run_key="ci-7")

    assert api.upload(night(1, kinds=["benchmark"]), run_key="ci-7") == run_id
    run = api.get(f"/runs/{run_id}")
    assert (run["testbed"], run["tests"]["total"], run["benchmarks"]["total"]) == ("NVIDIA H200", 8, 8)
    assert [testbed["name"] for testbed in api.get("/projects/kernels/testbeds")["items"]] == ["NVIDIA H200"]


@pytest.mark.parametrize("other", [{"commit": sha(9)}, {"pr": 3}, {"testbed": "MI300X"}, {"branch": "next"}])
def test_a_run_key_cannot_join_unlike_runs(api, other):
    api.upload(night(1, kinds=["test"]), run_key="ci-7")

    assert api.send(night(1, kinds=["benchmark"]), run_key="ci-7", **other).status_code == 409


def test_a_short_hash_is_resolved_or_refused_when_ambiguous(api):
    for full in ("abcd1" + "0" * 35, "abcd2" + "0" * 35):
        api.upload(night(1, commits=[]), commit=full)

    assert api.get(f"/runs/{api.upload(night(2, commits=[]), commit='ABCD2')}")["commit"] == "abcd2" + "0" * 35
    assert "ambiguous" in api.send(night(3, commits=[]), commit="abcd").json()["detail"]


def test_a_first_upload_from_master_makes_it_the_default_branch(api):
    api.upload(night(1), branch="master")

    assert api.get(f"/runs/{api.upload(night(2))}")["branch"] == "master"


def test_writes_need_a_token_and_only_an_admin_creates_a_project(api, service):
    assert api.send(night(1), token=None).status_code == 401
    assert api.send(night(1), token="guess").status_code == 401
    assert api.send(night(1), token=make_token(service, "upload")).status_code == 404


def test_a_pull_request_token_cannot_write_a_branch_or_its_graph(api, service):
    api.upload(night(1))
    token = make_token(service, "pull_request", "kernels")

    assert api.send(night(2), token=token).status_code == 403
    assert api.send(night(0, commits=[commit(0, 1)]), token=token, pr=5, branch="main").status_code == 201
    assert api.get("/projects/kernels/testbeds")["items"][0]["runs"] == 1
    assert api.get(f"/projects/kernels/commits/{sha(0)}")["parents"] == []
