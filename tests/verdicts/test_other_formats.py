"""Verdicts on what the readers of other tools' files give."""

import csv

from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_snapshots.read import read_path
from tests.snapshots.helpers import read
from tests.support.judging import judge_all


def verdicts(*snapshots, **settings):
    report = judge_all(snapshots, VerdictSettings(**settings))
    return report.status, {case.id: case.verdict for case in report.cases}


def test_one_back_ends_failure_is_not_the_others():
    nights = [read({"a.csv": f"routine,median_time,backend\nmm,{time},cudnn\nmm,2.5,fa2\n"}) for time in (1.5, "nan")]
    assert verdicts(*nights) == ("fail", {"mm": "broke", "mm @fa2": "unchanged"})


def test_a_value_without_a_direction_holds_the_run_back_until_the_project_declares_it():
    nights = [read({"a.json": {"mm": {"latency": {"value": 5}, "spills": {"value": count}}}}) for count in (10, 100)]
    assert verdicts(*nights)[0] == "inconclusive"
    assert verdicts(*nights, metrics={"spills": {"better": "lower"}}) == ("fail", {"mm": "regressed"})


def test_every_timed_row_of_flashinfer_is_judged(shared_data):
    path = shared_data / "formats" / "flashinfer_sample_testlist_output.csv"
    report = judge_all([read_path(path), read_path(path)], VerdictSettings())
    times = sorted(float(row["median_time"]) for row in csv.DictReader(path.read_text().splitlines()))
    assert (report.status, sorted(case.base for case in report.cases)) == ("pass", times)
