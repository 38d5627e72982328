"""An upload's fields, as shell scripts write them."""

from tests.support.nights import night


def test_a_date_is_read_as_git_and_date_print_it(api):
    spellings = ["2026-08-22T08:00:00Z", "2026-08-22 10:00:00 +0200", "Sat, 22 Aug 2026 10:00:00 +0200"]
    (run_id,) = {api.send(night(1), date=date).json()["id"] for date in spellings}
    assert api.get(f"/runs/{run_id}")["date"] == "2026-08-22T08:00:00Z"

    refusal = api.send(night(1), date="03/04/2026")
    assert refusal.status_code == 422
    assert refusal.json()["detail"].startswith("date: it could have the day or the month first")


def test_a_whole_ref_joins_its_branch(api):
    first = api.send(night(1)).json()
    second = api.send(night(2), branch="refs/heads/main").json()
    assert [run["id"] for run in api.get("/projects/kernels/runs", branch="main")["items"]] == [
        second["id"],
        first["id"],
    ]


def test_a_misspelt_field_is_named(api):
    assert api.send(night(1), comit="abcd").json()["warnings"] == ["The field 'comit' is unknown, and was ignored."]
    assert api.send(night(1)).json()["warnings"] == []


def test_a_fault_is_told_once_and_in_words(api):
    assert api.request("GET", "/runs/abc").json()["detail"].count("path.id") == 1
    assert api.send(night(1), commit="HEAD").json()["detail"].startswith("commit: it must be a commit hash")


def test_a_pull_request_without_ancestry_is_told_so(api):
    bare = [("files", ("results.xml", b'<testsuite><testcase name="a"/></testsuite>'))]
    told, placed = (
        api.request("POST", "/projects/kernels/runs", files=bare, data={"pr": "7", **fields}).json()["warnings"]
        for fields in ({}, {"merge_base": "abcd"})
    )
    assert "without a merge base or ancestry" in told[0]
    assert placed == []
