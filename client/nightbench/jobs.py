"""Queues jobs, waits for them, and prints them."""

import time
import uuid
from collections.abc import Sequence

from nightbench.client import Client, ServiceError, route
from nightbench.terminal import warn
from nightbench.views import console, table
from nightbench_schemas.api import Page
from nightbench_schemas.jobs import UNFINISHED, Job, NewJob, Worker
from nightbench_schemas.units import plural, short_hash

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 3.0


def queue_jobs(client: Client, project: str, new: NewJob) -> list[Job]:
    """Queues jobs with an idempotency key, so that a retried request queues nothing twice."""
    body = new.model_dump(mode="json") | {"key": new.key or uuid.uuid4().hex}
    return client.fetch(Page[Job], "POST", route("projects", project, "jobs"), json=body, repeatable=True).items


def wait_for(client: Client, jobs: Sequence[Job]) -> list[Job]:
    """Waits until the jobs end and returns them. Changes of state and progress go to standard error."""
    latest, pause = {job.id: job for job in jobs}, _FIRST_PAUSE
    told: dict[int, str] = {}
    while unfinished := [job for job in latest.values() if job.state in UNFINISHED]:
        for job in unfinished:
            if (state := ". ".join(filter(None, [_state(job), _doing(job)]))) != told.get(job.id):
                warn(state, f"job {job.id}")
                told[job.id] = state
        time.sleep(pause)
        pause = min(pause * 1.5, _LONGEST_PAUSE)
        try:
            for job in unfinished:
                latest[job.id] = client.fetch(Job, "GET", route("projects", job.project, "jobs", job.id))
        except ServiceError as error:
            if not error.transient:
                raise
    return list(latest.values())


def describe(job: Job) -> str:
    line = f"Job {job.id} ({_subject(job)} on {job.testbed}) is {_state(job)}: {job.run_url or job.url}"
    return "\n".join(filter(None, [line, _doing(job), job.error]))


def print_jobs(jobs: Sequence[Job]) -> None:
    rows = [
        (
            job.id,
            job.kind,
            _subject(job),
            job.testbed,
            _state(job),
            job.run_id or "",
            (_doing(job) or job.error or "").partition("\n")[0],
        )
        for job in jobs
    ]
    console().print(table(["job", "kind", "of", "testbed", "state", "run", "why"], rows, numbers=[0, 5]))


def print_workers(workers: Sequence[Worker]) -> None:
    rows = [
        (
            worker.name,
            worker.testbed,
            len(worker.devices),
            "online" if worker.online else f"last seen {worker.seen_at:%Y-%m-%d %H:%M} UTC",
            ", ".join([*worker.projects, *(["built-in suites"] if worker.builtin else [])]),
            ", ".join(str(job.id) for job in worker.jobs),
        )
        for worker in workers
    ]
    console().print(table(["worker", "testbed", "devices", "state", "runs", "jobs"], rows, numbers=[2]))


def _subject(job: Job) -> str:
    what = "the built-in suites" if job.builtin else short_hash(job.commit) if job.commit else job.branch
    return " ".join(
        [*([f"#{job.pr}"] if job.pr else []), what, *([f"{job.shard}/{job.shards}"] if job.shards > 1 else [])]
    )


def _state(job: Job) -> str:
    if job.state != "running":
        return job.state
    done, total = (job.progress.done, job.progress.total or 0) if job.progress else (0, 0)
    # When all the known cases are done, a job that is still running has more to come.
    cases = f", {done} of {total} cases" if done < total else f", {plural(done, 'case')} done" if done else ""
    return f"running on {job.worker}{cases}"


def _doing(job: Job) -> str | None:
    return job.progress.stage if job.state == "running" and job.progress else job.waiting
