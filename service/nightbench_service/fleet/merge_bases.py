"""Queues an A/B for a pull request that is inconclusive because its merge base has no run."""

from nightbench_schemas.jobs import UNFINISHED, NewJob
from nightbench_service.errors import NotFoundError
from nightbench_service.events import InvestigateRun
from nightbench_service.fleet.jobs import queue_jobs
from nightbench_service.fleet.presence import served_testbeds
from nightbench_service.history.judgements import load_overview
from nightbench_service.history.pulls import newest_commit
from nightbench_service.history.runs import current_run
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.reporting.measuring_jobs import measuring_jobs
from nightbench_service.service import Service
from nightbench_verdicts.ancestry import FULL_SHA


def measure_merge_base(service: Service, project: StoredProject, event: InvestigateRun) -> None:
    """A job runs the pull request's code on a worker, so only an uploader who may queue jobs can cause one."""
    if not event.may_queue or not project.settings.fleet.budget_minutes:
        return
    try:
        with current_run(service, project, event.run_id) as (connection, run):
            if run.pr is None or run.dirty or run.status != "inconclusive":
                return
            report = load_overview(connection, run.id)
    except NotFoundError:
        return
    ends = (run.commit, report.unmeasured_merge_base)
    if not any(finding.doubted for finding in report.findings) or any(len(sha or "") < FULL_SHA for sha in ends):
        return
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        # A job that was made for this commit has had its say, and one for another commit must not be replaced.
        taken = any(
            job.testbed == run.testbed if job.commit == run.commit else job.state in UNFINISHED
            for job in measuring_jobs(connection, project.id, pr=run.pr)
        )
        is_head = newest_commit(connection, project.id, run.pr) == run.commit
        if is_head and not taken and run.testbed in served_testbeds(connection, project):
            new = NewJob(
                pr=run.pr,
                commit=run.commit,
                merge_base=report.unmeasured_merge_base,
                branch=run.base_branch,
                suites=project.settings.fleet.pull_requests.suites,
            )
            queue_jobs(connection, project, new, [run.testbed], f"run {run.id}, whose merge base has no run")
