import pytest

from tests.support.nights import bench_id, check_id, night, sha


@pytest.fixture
def runs(api):
    """Four quiet nights, then one on which softmax is slow and relu is wrong."""
    return [api.upload(night(number)) for number in range(4)] + [
        api.upload(night(4, slow={"softmax": 2}, failing=["relu"]))
    ]


def changed(api, refs, **params):
    cases = api.get(f"/projects/kernels/compare/{refs}", **params)["cases"]
    return {case["id"]: case["verdict"] for case in cases if case["verdict"] != "unchanged"}


def test_commits_prefixes_branches_pull_requests_and_runs_name_the_sides(api, runs):
    api.upload(night(5, slow={"softmax": 2}, failing=["relu"]), branch="tuning/gemm")
    api.upload(night(6, slow={"softmax": 2}, failing=["relu"]), pr=3)
    heads = [sha(4), sha(4)[:7].upper(), "main", "tuning/gemm", "pr:3", f"run:{runs[4]}", runs[4]]

    for head in heads:
        assert changed(api, f"{sha(2)[:8]}...{head}") == {bench_id("softmax"): "regressed", check_id("relu"): "broke"}
    assert changed(api, f"tuning/gemm...{sha(2)}") == {bench_id("softmax"): "improved", check_id("relu"): "fixed"}
    assert changed(api, "pr:3...pr:3")[check_id("relu")] == "still_failing"


def test_the_newest_run_of_a_commit_is_compared(api, runs):
    api.upload(night(4), date="2026-01-09")

    assert changed(api, f"{sha(3)}...{sha(4)}") == {}


def test_the_testbed_is_one_that_both_sides_ran_on_unless_it_is_named(api, runs):
    api.upload(night(4, gpu="MI300X"), date="2026-01-09")
    path = f"/projects/kernels/compare/{sha(3)}...{sha(4)}"

    assert api.get(path)["testbed"] == "NVIDIA H200"
    assert "only on NVIDIA H200" in api.request("GET", path, params={"testbed": "MI300X"}).json()["detail"]
    across = api.get(path, testbed="MI300X", base_testbed="NVIDIA H200")
    assert (across["testbed"], across["base_testbed"], across["findings"]) == ("MI300X", "NVIDIA H200", [])


def test_a_run_against_itself_says_so_and_is_not_chosen_where_another_testbed_has_two(api, runs):
    itself = api.get(f"/projects/kernels/compare/{sha(4)}...main")
    assert itself["headline"].startswith(f"Both sides are run {runs[4]},")
    api.upload(night(3, gpu="MI300X"), date="2026-01-09")

    assert api.get(f"/projects/kernels/compare/{sha(3)}...main")["testbed"] == "NVIDIA H200"
    across = api.get("/projects/kernels/compare/main...main", base_testbed="NVIDIA H200")
    assert (across["base_testbed"], across["testbed"]) == ("NVIDIA H200", "MI300X")


def test_cases_can_be_filtered_or_left_out(api, runs):
    assert list(changed(api, f"{sha(3)}...main", verdict=["broke", "fixed"])) == [check_id("relu")]
    assert api.get(f"/projects/kernels/compare/{sha(3)}...main", cases=False)["cases"] == []


@pytest.mark.parametrize("ref", ["nowhere", "ffffffff", "run:99", "pr:99999999999", "99"])
def test_an_unknown_side_is_not_found(api, runs, ref):
    assert api.request("GET", f"/projects/kernels/compare/main...{ref}").status_code == 404


def test_a_run_of_another_project_is_no_side(api, runs):
    foreign = api.upload(night(1), "other")

    assert api.request("GET", f"/projects/kernels/compare/main...run:{foreign}").status_code == 404
