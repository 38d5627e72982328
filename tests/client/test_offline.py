"""`show` and `diff`."""

import pytest

from nightbench_schemas.report import Report
from tests.client.helpers import case_id, meta_of_night, write_run


@pytest.fixture
def nights(tmp_path):
    """Four nights; `op3` is half as fast on the last."""
    return [write_run(tmp_path / f"n{n}", {"op3": 0.8} if n == 4 else {}, **meta_of_night(n)) for n in range(1, 5)]


def test_show_counts(nightbench, tmp_path):
    folder = write_run(tmp_path / "run", failing=["op1"], **meta_of_night(1))
    summary = nightbench("show", folder, "--json").json
    assert summary["tests"] == {"total": 12, "passed": 11, "failed": 1, "skipped": 0}
    assert (summary["benchmarks"]["total"], summary["environment"], summary["warnings"]) == (
        12,
        {"gpu": "Test GPU"},
        [],
    )
    assert nightbench("show", folder / "bench_results.xml", "--json").json["tests"]["total"] == 0
    assert ["tests", "12", "11", "1", "0"] in [line.split() for line in nightbench("show", folder).out.splitlines()]


def test_show_leaves_text_as_text(nightbench, tmp_path):
    folder = write_run(tmp_path / "run")
    (folder / "meta.json").write_text('{"environment": {"[/bold]": "[red]:smile:\\u001b[2J"}}')
    out = nightbench("show", folder).out
    assert "[/bold]" in out
    assert "[red]:smile:" in out
    assert "\x1b" not in out


@pytest.mark.parametrize("command", ["show", "diff"])
def test_bad_input_is_named(nightbench, tmp_path, command):
    assert "absent" in nightbench(command, "absent", "--json", status=2).err
    (write_run(tmp_path / "run") / "meta.json").write_text("{")
    outcome = nightbench(command, "run", "--json", status=2)
    assert "meta.json" in outcome.err
    assert outcome.out == ""


def test_limits_can_be_set(nightbench, nights):
    assert "limit" in nightbench("show", nights[0], env={"NIGHTBENCH_MAX_CASES": 3}, status=2).err
    assert "NIGHTBENCH_MAX_CASES" in nightbench("show", nights[0], env={"NIGHTBENCH_MAX_CASES": "lots"}, status=2).err


def test_diff_exits_with_0_for_a_failing_report(nightbench, nights):
    report = Report.model_validate(nightbench("diff", *nights, "--json").json)
    assert report.status == "fail"
    assert [(case.id, case.change) for case in report.cases if case.verdict == "regressed"] == [
        (case_id("op3"), pytest.approx(1))
    ]


def test_diff_follows_the_order_of_its_arguments(nightbench, nights):
    cases = nightbench("diff", nights[3], nights[0], "--json").json["cases"]
    assert [case["change"] for case in cases if case["id"] == case_id("op3")] == [pytest.approx(-0.5)]


def test_diff_for_people(nightbench, nights, tmp_path):
    out = nightbench("diff", *nights, "--markdown", "report.md").out
    assert out.startswith("FAIL")
    assert f"regressed {case_id('op3')} 400 µs 800 µs 2.00×" in " ".join(out.split())
    assert case_id("op3") in (tmp_path / "report.md").read_text()


def test_diff_takes_a_projects_settings(nightbench, nights, tmp_path):
    (tmp_path / "settings.toml").write_text('[[verdicts.rules]]\npattern = "*op3*"\nmin_change = 3\n')
    assert nightbench("diff", *nights, "--json", "--settings", "settings.toml").json["status"] == "pass"
    (tmp_path / "settings.toml").write_text("[verdicts]\nmin_chnage = 3\n")
    error = nightbench("diff", *nights, "--settings", "settings.toml", status=2).err
    assert "settings.toml: verdicts.min_chnage" in error


def test_diff_names_what_it_leaves_out(nightbench, nights, tmp_path):
    (tmp_path / "empty").mkdir()
    other = write_run(tmp_path / "other", testbed="Other GPU", **meta_of_night(3))
    outcome = nightbench("diff", "empty", other, nights[3], "--json")
    assert outcome.json["status"] == "inconclusive"
    assert "empty holds no results" in outcome.err
    assert "other is of another testbed" in outcome.err
    assert nightbench("diff", other, nights[3], "--json", "--testbed", "one").json["baseline"] is not None


def test_a_night_without_results_is_never_green(nightbench, nights, tmp_path):
    (tmp_path / "empty").mkdir()
    assert nightbench("diff", *nights[:3], "empty", "--json").json["status"] == "inconclusive"


def test_a_lone_shard_is_never_green_and_a_folder_of_all_is_a_whole_run(nightbench, nights, tmp_path):
    write_run(tmp_path / "shards" / "1", shard="1/2", shards=2, **meta_of_night(4))
    report = nightbench("diff", *nights[:3], "shards", "--json").json
    assert report["status"] == "inconclusive"
    assert "1 of 2 shards" in report["headline"]
    write_run(tmp_path / "shards" / "2", shard="2/2", shards=2, **meta_of_night(4))
    assert nightbench("diff", *nights[:3], "shards", "--json").json["status"] == "pass"


def test_a_real_night(shared_data, nightbench):
    summary = nightbench("show", shared_data / "tileops" / "2026-08-22", "--json").json
    assert (summary["tests"]["total"], summary["benchmarks"]["total"]) == (1163, 1152)
