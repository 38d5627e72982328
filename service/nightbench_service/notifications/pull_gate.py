"""The gate of one commit of a pull request, as GitHub is to show it: pending only while something more can come."""

from nightbench_schemas.api import Gate
from nightbench_schemas.jobs import UNFINISHED
from nightbench_service.db.tables.base import now
from nightbench_service.history.runs import runs_of_commit
from nightbench_service.ingest.uploads import SHARD_PATIENCE
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.gate import gate_commit
from nightbench_service.reporting.measuring_jobs import measuring_jobs
from nightbench_service.service import Service


def pull_gate(service: Service, project: StoredProject, pr: int, commit: str) -> Gate | None:
    """None for a commit that nobody has run or asked to run."""
    with service.database.read() as connection:
        runs = [run for run in runs_of_commit(connection, project.id, commit) if run.pr == pr]
        jobs = measuring_jobs(connection, project.id, commit=commit, pr=pr)
    if not runs and not jobs:
        return None
    begun, required = (
        {run.testbed for run in runs} | {job.testbed for job in jobs},
        set(project.settings.github.testbeds),
    )
    gate = gate_commit(service, project, commit, sorted(begun | required), pr)
    busy = {job.testbed for job in jobs if job.state in UNFINISHED}
    shards_may_come = any(run.awaited_shards and now() < run.received_at + SHARD_PATIENCE for run in gate.runs)
    gate.pending = bool(busy or required - begun or shards_may_come)
    # A failure is final, unless its testbed is being measured again.
    if gate.status == "fail" and all(run.testbed in busy for run in gate.runs if run.status == "fail"):
        gate.status = "inconclusive"
    return gate
