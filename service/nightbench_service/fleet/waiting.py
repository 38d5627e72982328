"""Why a queued job has not started."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from nightbench_service.db.tables import JobRow, WorkerRow
from nightbench_service.db.tables.base import now
from nightbench_service.db.tables.fleet import ANY_PROJECT
from nightbench_service.fleet.presence import is_online, known_workers
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

_NAMED_WORKERS = 3


def waiting_reasons(service: Service, project: StoredProject, jobs: Sequence[JobRow]) -> dict[int, str]:
    """A sentence for each of these jobs that is queued. It names only workers that the project's readers may see."""
    if not (queued := [job for job in jobs if job.state == "queued"]):
        return {}
    with service.database.read() as connection:
        fleet = _Fleet.read(service, connection, project)
    return {job.id: fleet.reason(job) for job in queued}


@dataclass(frozen=True)
class _Fleet:
    service: Service
    project: StoredProject
    workers: list[WorkerRow]
    """Those whose token lets them work for the project."""
    running: Counter[str | None]
    """How many jobs each worker holds, of any project."""

    @classmethod
    def read(cls, service: Service, connection: Connection, project: StoredProject) -> "_Fleet":
        workers = [worker for worker in known_workers(connection) if worker.scope in (ANY_PROJECT, project.id)]
        running = Counter(connection.scalars(select(JobRow.worker).where(JobRow.state == "running")))
        return cls(service, project, workers, running)

    def reason(self, job: JobRow) -> str:
        """The first of a claim's conditions that no worker meets."""
        workers = [worker for worker in self.workers if worker.testbed == job.testbed]
        if not workers:
            return f"No worker has reported on {job.testbed}."
        workers = [worker for worker in workers if (worker.builtin if job.builtin else self._allows(worker))]
        if not workers and job.builtin:
            return f"No worker on {job.testbed} runs the built-in suites. Start one with `--builtin`."
        if not workers:
            option = f"--allow {self.project.name}=REPOSITORY"
            return f"No worker on {job.testbed} allows this project. Start one with `{option}`."
        workers = [worker for worker in workers if worker.pull_requests or job.pr is None]
        if not workers:
            return f"No worker on {job.testbed} that allows this project takes pull requests."
        if not (online := [worker for worker in workers if is_online(self.service, worker)]):
            heard = _moment(max(worker.seen_at for worker in workers))
            return f"Every worker that may run it is offline: {_names(workers)}, last heard at {heard}."
        if job.shunned_until and job.shunned_until > now():
            online = [worker for worker in online if worker.name != job.worker]
            if not online:
                return f"Its last attempt failed on {job.worker}, which may try again at {_moment(job.shunned_until)}."
        if not (free := [worker for worker in online if self.running[worker.name] < len(worker.devices)]):
            return f"Every worker that may run it is busy: {_names(online)}."
        return self._untaken(job, free)

    def _allows(self, worker: WorkerRow) -> bool:
        return self.project.name in worker.projects

    def _untaken(self, job: JobRow, free: list[WorkerRow]) -> str:
        """Workers are woken several times a lease, so after a whole one something is wrong."""
        long_ago = now() - timedelta(seconds=self.service.config.lease_seconds)
        if job.queued_at > long_ago:
            return "A worker is free, and should take it in a moment."
        if job.woken_at is None or job.woken_at < long_ago:
            return "The service cannot wake the workers, since it does not reach its broker."
        return (
            f"A device of {_names(free)} is free, and has not taken it. "
            "It may be resting after a fault, or cut off from the broker; the worker's log says."
        )


def _names(workers: list[WorkerRow]) -> str:
    more = len(workers) - _NAMED_WORKERS
    return ", ".join(worker.name for worker in workers[:_NAMED_WORKERS]) + (f" and {more} more" if more > 0 else "")


def _moment(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
