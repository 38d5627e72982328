from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from nightbench_schemas.fleet_settings import Schedule
from nightbench_service.db.tables import OutboxRow
from nightbench_service.fleet.absences import watch_nights
from nightbench_service.fleet.schedules import fire_schedules, next_due
from nightbench_service.reporting.missed_nights import missed_nights
from tests.support.nights import night, sha
from tests.support.servers import sqlite_only

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def times(cron, zone, start, count):
    schedule, moment = Schedule(cron=cron, timezone=zone, testbed="a"), datetime.fromisoformat(start)
    return [f"{(moment := next_due(schedule, moment)):%d %H:%M}" for _ in range(count)]


def test_a_night_falls_due_once_in_its_time_zone_when_the_clocks_change():
    assert times("30 2 * * *", "Europe/Paris", "2026-10-23T12:00Z", 3) == ["24 00:30", "25 00:30", "26 01:30"]
    assert times("30 2 * * *", "Europe/Paris", "2026-03-27T12:00Z", 3) == ["28 01:30", "29 01:00", "30 00:30"]
    assert times("0 * * * *", "Europe/Paris", "2026-10-24T23:30Z", 3) == ["25 00:00", "25 01:00", "25 02:00"]
    assert times("@daily", "Asia/Kolkata", "2026-01-01T00:00Z", 2) == ["01 18:30", "02 18:30"]


@pytest.mark.parametrize(
    "wrong",
    [{"cron": "nightly"}, {"cron": "0 0 30 2 *"}, {"cron": "R 2 * * *"}, {"timezone": "Mars"}, {"timezone": "../x"}],
)
def test_a_wrong_schedule_is_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Schedule.model_validate({"cron": "0 2 * * *", "testbed": "a"} | wrong)


def schedule(fleet, days_ago=0, **fields):
    """Sets a nightly schedule whose first night fell due an hour, and `days_ago`, ago. Returns that moment."""
    due = datetime.now(UTC).replace(second=0, microsecond=0) - HOUR - days_ago * DAY
    fleet.configure(
        schedules={"nightly": {"cron": f"{due.minute} {due.hour} * * *", "testbed": fleet.testbed, **fields}}
    )
    fire_schedules(fleet.service, due - HOUR)
    return due


def test_a_night_fires_once_however_many_processes_look(fleet, service):
    due = schedule(fleet, shards=2, suites=["all"])
    fire_schedules(service, due - timedelta(seconds=1))
    assert fleet.jobs() == []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fire_schedules, [service] * 8, [due] * 8))
    assert [(job["shard"], job["branch"], job["suites"]) for job in fleet.jobs()] == [
        (n, "main", ["all"]) for n in (2, 1)
    ]
    fleet.claim().send(night(1))
    watch_nights(service, due + DAY)
    assert fleet.findings(kind="missed_night") == []


def test_nights_that_did_not_report_are_one_finding_until_a_run_arrives(fleet, service):
    fleet.api.upload(night(0), imported=True)
    due = schedule(fleet, days_ago=2)
    fire_schedules(service, due + 2 * DAY)
    watch_nights(service)
    assert (len(fleet.jobs()), fleet.findings()[0]["runs"]) == (1, 2)

    fleet.claim().end("failed", error="The commit does not build.")
    watch_nights(service)
    (finding,) = fleet.findings(kind="missed_night", testbed=fleet.testbed)
    assert finding["title"] == "3 nights in a row did not report on NVIDIA H200 (schedule nightly)"
    assert finding["evidence"][0].endswith("The commit does not build.")
    assert finding["title"] in fleet.api.http.get(f"/kernels/findings/{finding['id']}").text
    assert finding["title"] in fleet.api.http.get("/kernels").text
    assert "night missed" in fleet.api.request("GET", "/projects/kernels/badge.svg").text
    assert "1 open" in fleet.api.request("GET", "/projects/kernels/badge.svg?show=findings").text
    assert [each.due_at for each in missed_nights(service, fleet.project, due, due + DAY)] == [due, due + DAY]

    for fields in ({"imported": True}, {"pr": 3}, {"testbed": "other"}, {"subset": True}):
        fleet.api.upload(night(1, commit=sha(fields)), **fields)
    watch_nights(service)
    assert fleet.findings()[0]["id"] == finding["id"]
    run = fleet.api.upload(night(2))
    watch_nights(service)
    closed = fleet.api.get(f"/projects/kernels/findings/{finding['id']}")
    assert (closed["state"], closed["closed_run_id"]) == ("recovered", run)
    with service.database.read() as connection:
        topics = connection.scalars(select(OutboxRow.topic).filter_by(key=finding["id"])).all()
    assert sorted(topics) == ["finding_closed", "finding_opened"]


@pytest.mark.parametrize("reports", [True, False])
@sqlite_only
def test_a_schedule_can_just_watch_the_projects_own_ci(fleet, service, reports):
    due = schedule(fleet, queue=False)
    fire_schedules(service)
    if reports:
        fleet.api.upload(night(1))
    watch_nights(service, due + 5 * HOUR)
    assert fleet.findings() == []
    watch_nights(service, due + 7 * HOUR)
    assert (fleet.jobs(), len(fleet.findings())) == ([], 0 if reports else 1)


def test_triage_of_a_missed_night_does_not_carry_over_to_the_next(fleet, service):
    due = schedule(fleet)
    fire_schedules(service)
    watch_nights(service, due + DAY)
    (first,) = fleet.findings()
    assert first["evidence"][0].endswith("No worker had taken its job.")
    for action in ("acknowledge", "accept"):
        fleet.api.post(f"/projects/kernels/findings/{first['id']}/triage", {"action": action})
    fire_schedules(service, due + DAY)
    watch_nights(service, due + 2 * DAY)
    assert [(each["state"], each["acknowledged"]) for each in fleet.findings(state="all")] == [
        ("open", False),
        ("accepted", True),
    ]

    fleet.configure(schedules={"nightly": None})
    watch_nights(service)
    assert fleet.findings() == []
