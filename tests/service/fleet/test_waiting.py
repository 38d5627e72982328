from datetime import timedelta

import pytest
from sqlalchemy import update

from nightbench.jobs import describe
from nightbench_schemas.jobs import Job
from nightbench_service.db.tables import WorkerRow
from nightbench_service.db.tables.base import now
from tests.support.nights import sha
from tests.support.servers import sqlite_only
from tests.support.service import make_token

pytestmark = sqlite_only


@pytest.mark.parametrize(
    ("job", "worker", "reason"),
    [
        ({}, {"testbed": "another"}, "No worker has reported on NVIDIA H200."),
        ({}, {"projects": ["other"], "builtin": True}, "allows this project. Start one with `--allow kernels="),
        ({"builtin": True}, {}, "runs the built-in suites"),
        ({"pr": 3, "commit": sha(1)}, {"pull_requests": False}, "takes pull requests"),
    ],
)
def test_a_job_that_an_idle_worker_may_not_take_says_why(fleet, job, worker, reason):
    fleet.announce(**worker)
    [queued] = fleet.api.post("/projects/kernels/jobs", {"testbed": fleet.testbed, **job})["items"]
    assert fleet.claim(**worker) is None
    assert reason in queued["waiting"] == fleet.job(queued["id"])["waiting"] == fleet.jobs()[0]["waiting"]
    assert reason in describe(Job(**queued))

    fleet.announce(name="able", builtin=True)
    assert fleet.job(queued["id"])["waiting"].startswith("A worker is free")
    assert fleet.claim(name="able", builtin=True)
    assert fleet.job(queued["id"])["waiting"] is None


def test_a_worker_of_another_project_is_not_given_away(fleet):
    fleet.api.post("/projects", {"name": "secret", "private": True})
    fleet.announce(make_token(fleet.service, "runner", "secret"), projects=["secret", "kernels"])
    assert fleet.job(fleet.queue()[0])["waiting"] == "No worker has reported on NVIDIA H200."


def test_a_job_waits_for_a_worker_that_is_busy_has_failed_it_or_is_offline(fleet):
    fleet.announce()
    first, second = fleet.queue(shards=2)
    held = fleet.claim()
    assert fleet.job(second)["waiting"] == "Every worker that may run it is busy: one."
    held.end("fault", error="The disk is full.")
    assert fleet.job(first)["waiting"].startswith("Its last attempt failed on one, which may try again at 2")
    with fleet.service.database.write() as connection:
        connection.execute(update(WorkerRow).values(seen_at=now() - timedelta(hours=1)))
    assert fleet.job(second)["waiting"].startswith("Every worker that may run it is offline: one, last heard at 2")


def test_a_job_that_a_free_worker_leaves_for_long_points_to_the_broker_or_the_workers_log(fleet):
    fleet.announce()
    [job] = fleet.queue()
    fleet.backdate("queued_at")
    assert "does not reach its broker" in fleet.job(job)["waiting"]
    fleet.backdate("woken_at", hours=0)
    assert fleet.job(job)["waiting"].startswith("A device of one is free, and has not taken it.")
