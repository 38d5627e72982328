"""Figures that stand side by side agree, and no page gives an all-clear that it has no grounds for."""

import re
from datetime import timedelta
from xml.etree import ElementTree

import pytest

from nightbench_schemas.api import CasePoint
from nightbench_schemas.meta import Meta
from nightbench_schemas.report import Finding
from nightbench_service.db.tables.base import now
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_web.sparklines import sparkline
from nightbench_web.wording import day
from tests.support.nights import FIRST_NIGHT, OPS, bench_id, night
from tests.support.servers import sqlite_only
from tests.web.reading import read, traces


def timed(number, **properties):
    builder, meta = SnapshotBuilder(), night(number).meta
    builder.add("bench::one", "benchmark", "passed", properties=properties)
    return builder.build(Meta(commit=meta.commit, date=meta.date, subject="ours"))


@sqlite_only
def test_a_standing_stands_beside_the_readings_that_it_compares(api):
    api.upload(timed(1, ours_latency_ms=0.078, vllm_latency_ms=0.09))
    both = {"ours_latency_ms": 0.078, "ours_device_busy_ms": 0.008, "ours_gap_ms": 0}
    api.upload(timed(2, **both, vllm_latency_ms=0.09, vllm_device_busy_ms=0.012))
    case = read(api.http, "/kernels/case", id="bench::one").text
    assert "78.0 µs latency_ms" in case
    assert "1.50× faster in device_busy_ms: 8.00 µs against vllm, 12.0 µs" in case
    assert "0.00 ms" not in case
    assert "1.50× faster 8.00 µs 12.0 µs vllm" in read(api.http, "/kernels/rivals", show="all").text

    api.upload(timed(3, **both, vllm_latency_ms=0.09))
    points = api.get("/projects/kernels/history", case="bench::one")["items"]
    assert [(point["metric"], point["rivals"]) for point in points[:2]] == [
        ("device_busy_ms", {}),
        ("latency_ms", {"vllm": 0.09}),
    ]
    line = sparkline([CasePoint(**point) for point in points], Finding(id="", kind="regression", title=""))
    assert [len(stretch.split()) for stretch in line.lines] == [2, 1]


@sqlite_only
def test_a_curve_has_the_times_of_a_case_in_one_kind(api):
    both = {"ours_latency_ms": 0.078, "ours_device_busy_ms": 0.008, "vllm_latency_ms": 0.09}
    for number in (1, 2):
        builder, meta = SnapshotBuilder(), night(number).meta
        builder.add("bench::one[1]", "benchmark", "passed", properties=both)
        builder.add("bench::one[2]", "benchmark", "passed", properties=both | {"vllm_device_busy_ms": 0.012})
        api.upload(builder.build(Meta(commit=meta.commit, date=meta.date, subject="ours")))
    page = read(api.http, "/kernels/op", name="bench::one", base="run:1").text
    assert "– 78.0 µs latency_ms +0.0% 90.0 µs" in page
    assert "8.00 µs 8.00 µs device_busy_ms +0.0% 12.0 µs" in page


@sqlite_only
def test_restarts_by_a_person_and_by_another_way_of_measuring_are_marked(api):
    runs = [
        api.upload(timed(number, ours_latency_ms=1, ours_timing="events" if number < 4 else "cupti"))
        for number in range(6)
    ]
    api.post(f"/runs/{runs[2]}/triage", {"action": "break"})
    [figure] = read(api.http, "/kernels/case", id="bench::one").figures
    assert traces(figure)["History restarts"]["x"] == [1.5, 3.5]
    index = read(api.http, "/kernels/scorecard").figures[0]
    assert traces(index)["History restarts"]["x"] == [1.5]


@sqlite_only
def test_benchmarks_of_several_implementations_say_how_many_cases_they_are(api):
    for number in (1, 2):
        api.upload(timed(number, ours_latency_ms=1, ours_v2_latency_ms=2, torch_latency_ms=3), subject="ours*")
    assert "2 cases" in read(api.http, "/kernels/scorecard").text
    for path in ("/kernels", "/kernels/digest?since=2026-01-01"):
        assert "Benchmarks 1 0 failed, 0 skipped; judged as 2 cases" in read(api.http, path).text
    assert "judged as 2 cases" in api.request("GET", "/projects/kernels/digest.md?since=2026-01-01").text


@sqlite_only
def test_a_misspelt_testbed_or_branch_is_no_all_clear(api):
    api.upload(night(1))
    api.upload(night(1, gpu="MI300X"))
    api.upload(night(2), pr=7)
    pages = ("", "/findings", "/health", "/rivals", "/roofline", "/compile", "/scorecard", "/op", "/case")
    routes = ("/cases", "/history", "/scorecard")
    about = {"name": "gemm", "id": bench_id("gemm"), "case": bench_id("gemm")}
    for wrong, known in (({"testbed": "H200"}, "'MI300X' and 'NVIDIA H200'"), ({"branch": "mian"}, "'main'")):
        for page in pages:
            assert f"only on {known}" in read(api.http, f"/kernels{page}", 404, **about, **wrong).text, page
        for route in routes:
            answer = api.request("GET", f"/projects/kernels{route}", params=about | wrong)
            assert (answer.status_code, f"only on {known}" in answer.json()["detail"]) == (404, True), route
        # Release 0.1.0 answers these two with an empty list, and scripts may ask before a testbed's first run.
        for route in ("/findings", "/environment-changes"):
            assert api.get(f"/projects/kernels{route}", **wrong)["items"] == []

    assert "no runs on testbed 'H200'" in read(api.http, "/kernels/pull/7", 404, testbed="H200").text
    unmeasured = read(api.http, "/kernels/pull/7", testbed="MI300X")
    assert ("No result yet on MI300X" in unmeasured.text, unmeasured.cases) == (True, [])
    assert unmeasured.link("NVIDIA H200") == "/kernels/pull/7?testbed=NVIDIA+H200"


def finding_page(api, **wanted):
    [finding] = api.get("/projects/kernels/findings", state="all", **wanted)["items"]
    return read(api.http, f"/kernels/findings/{finding['id']}")


@sqlite_only
def test_a_recovered_finding_shows_the_latest_reading_as_such(api):
    for number, factor in enumerate((1, 1, 1, 2, 2, 1, 0.5)):
        api.upload(night(number, slow={"gemm": factor}))
    page = finding_page(api)
    assert re.search(r"On recovery Latest .* 1.00 ms \S+ (49|50)\d µs 250 µs$", page.section("cases"))
    assert "was open for 2 runs" in page.text


@sqlite_only
def test_a_finding_that_recovered_after_a_pause_is_not_said_to_be_dormant(api):
    for number in range(5):
        api.upload(night(number, slow={"topk": 2} if number == 2 else None, ops=OPS[:-1] if number == 3 else OPS))
    page = finding_page(api, kind="regression").text
    assert ("Recovered" in page, "no longer runs" in page, "nothing shows" in page) == (True, False, False)


@pytest.mark.parametrize(
    ("metric", "shown"), [("max_abs_err", "1.00 8.00 8.00× 8.00"), ("ours_peak_memory_bytes", "1.00 B 8.00 B 8.00×")]
)
@sqlite_only
def test_a_finding_shows_the_metric_that_it_is_about(api, metric, shown):
    for number in range(4):
        api.upload(timed(number, ours_latency_ms=3, **{metric: 8 if number == 3 else 1}))
    page = finding_page(api)
    assert shown in page.section("cases")
    assert [1, 1, 1, 8] in [trace["y"] for trace in page.figures[0]["data"]]


def test_an_accepted_finding_closes_when_it_is_accepted_and_keeps_what_was_known(api):
    for number in range(8):
        failing = [OPS[number - 3]] if 3 <= number < 7 else []
        api.upload(night(number, slow={"topk": 2} if number > 1 else None, failing=failing))
    [slow] = api.get("/projects/kernels/findings")["items"]
    decision = api.post(f"/projects/kernels/findings/{slow['id']}/triage", {"action": "accept"})
    api.upload(night(8, slow={"topk": 2}))

    closed = api.get("/projects/kernels/findings", state="closed")["items"]
    assert len(closed) == 5
    accepted = [closed[0][name] for name in ("id", "closed_at", "certainty", "runs")]
    assert accepted == [slow["id"], decision["at"], "confirmed", 6]
    today, page = day(now()), finding_page(api, kind="regression")
    assert f"Accepted {today} by admin" in page.text
    assert traces(page.figures[0])["ours"]["x"] == list(range(9))
    assert f"Recently closed All closed {slow['title']} Accepted, {today}" in read(api.http, "/kernels").text


@sqlite_only
def test_the_links_of_a_finding_outlive_its_case(api):
    for number in range(3):
        api.upload(night(number, slow={"topk": 2} if number == 2 else None))
    _, restart, last = (api.upload(night(number, ops=OPS[:-1])) for number in (3, 4, 5))
    api.post(f"/runs/{restart}/triage", {"action": "break"})
    for kind in ("regression", "missing"):
        links = {link for link in finding_page(api, kind=kind).links if "/case?" in link}
        assert {api.http.get(link).status_code for link in links} == {200}
    assert (
        f"Run {last} has no result for this case" in read(api.http, "/kernels/case", id=bench_id("topk"), run=last).text
    )


@sqlite_only
def test_a_renamed_case_links_to_its_earlier_runs_by_its_earlier_id(api):
    for number, name in enumerate(("old", "old", "new")):
        builder, meta = SnapshotBuilder(), night(number).meta
        builder.add(f"tests::{name}", "test", "passed")
        api.upload(builder.build(Meta(commit=meta.commit, date=meta.date)))
    api.post("/projects/kernels/aliases", {"old": "tests::old", "new": "tests::new"})
    links = {link for link in read(api.http, "/kernels/case", id="tests::new").links if "/case?" in link}
    assert {"/kernels/case?id=tests%3A%3Aold&run=1", "/kernels/case?id=tests%3A%3Anew&run=3"} <= links
    assert {api.http.get(link).status_code for link in links} == {200}


def badge(api, **params):
    return ElementTree.fromstring(api.request("GET", "/projects/kernels/badge.svg", params=params).text).get(
        "aria-label"
    )


def test_a_matrix_is_as_good_as_its_worst_leg(api):
    def upload(number, cuda, **options):
        date = now() - timedelta(hours=10 - number)
        environment = {"gpu": "NVIDIA H200", "cuda": cuda}
        return api.upload(night(number, date=date, environment=environment, **options))

    for number in (1, 2):
        upload(number, "12.8")
        upload(number, "13.0")
    failed = upload(3, "12.8", failing=["relu"], branch="next")
    upload(3, "13.0", branch="next")

    assert [badge(api), badge(api, branch="next")] == ["nightbench: pass", "nightbench: fail"]
    assert badge(api, branch="next", show="tests") == "tests: 1 failed, 15 passed"
    [testbed] = api.get("/projects/kernels/testbeds", branch="next")["items"]
    assert [leg["name"] for leg in testbed["legs"]] == ["cuda 12.8", "cuda 13.0"]
    overview = read(api.http, "/kernels", branch="next")
    assert overview.link("Open the run") == f"/kernels/runs/{failed}"
    assert "cuda 12.8 Fail cuda 13.0" in overview.text
    assert "Open findings 1" in overview.text
    assert "next on NVIDIA H200 Fail" in read(api.http, "/kernels").text
    assert "Worst of 2 legs (cuda 12.8)" in api.request("GET", "/projects/kernels/digest.md?branch=next").text
    assert finding_page(api, branch="next").section("cases").endswith("Broke")


@sqlite_only
def test_a_new_driver_or_a_rerun_is_no_leg(api):
    for hours, number, driver in ((0, 1, "580"), (1, 2, "590"), (2, 2, "590"), (26, 2, "595")):
        date = FIRST_NIGHT + timedelta(hours=hours)
        api.upload(night(number, date=date, environment={"gpu": "NVIDIA H200", "driver": driver}))
        assert api.get("/projects/kernels/testbeds")["items"][0]["legs"] == []


@sqlite_only
def test_a_badge_is_not_green_while_a_night_is_missed(api):
    for number in range(4):
        api.upload(night(number, date=now() - timedelta(days=5 - number)))
    assert badge(api) == "nightbench: pass, night missed"
    api.upload(night(4, date=now()))
    assert badge(api) == "nightbench: pass"


@sqlite_only
def test_a_branchs_digest_has_its_own_badges_and_news(api):
    for number in range(3):
        first = api.upload(night(number, slow={"gemm": 2} if number == 2 else None))
    api.upload(night(3, slow={"gemm": 2}, failing=["relu"]), branch="next")

    [part] = api.get("/projects/kernels/digest", branch="next", since="2026-01-01")["testbeds"]
    assert ([one["kind"] for one in part["opened"]], part["still_open"]) == (["failure"], 1)
    assert (part["worst_open"]["inherited"], part["worst_open"]["opened_run_id"]) == (True, first)
    assert "From main" in finding_page(api, branch="next", kind="regression").text
    badges = read(api.http, "/kernels/digest", branch="next").root.xpath("//main//img/@src")
    assert [address.endswith("branch=next") for address in badges] == [True] * 3
