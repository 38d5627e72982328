import pytest

from tests.support.nights import OPS, bench_id, check_id, night, sha


@pytest.fixture
def runs(api):
    ids = [api.upload(night(number)) for number in range(4)]
    newer_driver = {"gpu": "NVIDIA H200", "driver": "590.2"}
    return [*ids, api.upload(night(4, failing=["relu"], environment=newer_driver))]


def walk(api, path, **params):
    """Every item of a list, two a page."""
    page = api.get(path, limit=2, **params)
    items = page["items"]
    while page["next"]:
        page = api.get(path, limit=2, cursor=page["next"], **params)
        items += page["items"]
    return items


def test_runs_are_listed_newest_first_and_filtered(api, runs):
    pull = api.upload(night(5), pr=9, branch="main")

    def ids(**params):
        return [run["id"] for run in walk(api, "/projects/kernels/runs", **params)]

    assert ids() == [pull, *runs[::-1]]
    assert ids(branch="main") == runs[::-1]
    assert ids(pr=9) == [pull]
    assert ids(commit=sha(2)[:6]) == [runs[2]]
    assert ids(status="fail") == [runs[4]]
    assert ids(since="2026-01-02", until="2026-01-04") == [runs[2], runs[1]]
    assert ids(testbed="B200") == []


def test_a_new_run_does_not_shift_the_next_page(api, runs):
    cursor = api.get("/projects/kernels/runs", limit=2)["next"]
    api.upload(night(5))

    assert api.get("/projects/kernels/runs", limit=1, cursor=cursor)["items"][0]["id"] == runs[2]


def test_a_made_up_cursor_is_refused(api, runs):
    for cursor in ("!", "é", "NQ", "Ilx1MDAwMCI"):
        assert api.request("GET", "/projects/kernels/runs", params={"cursor": cursor}).status_code == 422, cursor


def test_cases_are_paged_filtered_and_described(api, runs):
    assert len({case["id"] for case in walk(api, "/projects/kernels/cases", kind="benchmark")}) == len(OPS)
    assert [case["id"] for case in walk(api, f"/runs/{runs[4]}/cases", q="RELU tests.")] == [check_id("relu")]
    assert [case["id"] for case in api.get(f"/runs/{runs[4]}/report", outcome="failed")["cases"]] == [check_id("relu")]

    assert api.get(f"/runs/{runs[4]}/case", case=check_id("relu"))["message"] == "AssertionError: relu is wrong"
    assert api.get(f"/runs/{runs[4]}/case", case=bench_id("relu"))["readings"]["torch"]["latency_ms"] == pytest.approx(
        0.6, rel=0.02
    )
    assert api.request("GET", f"/runs/{runs[4]}/case", params={"case": "none"}).status_code == 404


def test_a_case_is_followed_through_its_runs(api, runs):
    times = walk(api, "/projects/kernels/history", case=bench_id("relu"))
    checks = walk(api, "/projects/kernels/history", case=check_id("relu"))

    assert [point["run_id"] for point in times] == runs[::-1]
    assert times[0]["value"] == api.get(f"/runs/{runs[4]}/case", case=bench_id("relu"))["report"]["value"]
    assert times[0]["rivals"] == {"torch": pytest.approx(0.6, rel=0.02)}
    assert [point["environment_changes"] for point in times[:2]] == [["driver"], []]
    assert [(point["outcome"], point["max_abs_err"]) for point in checks[:2]] == [("failed", 1e-3), ("passed", 1e-3)]


def test_environment_changes_are_listed(api, runs):
    [difference] = walk(api, "/projects/kernels/environment-changes")

    assert difference["run_id"] == runs[4]
    assert difference["changes"] == [{"key": "driver", "before": "580.1", "after": "590.2"}]
