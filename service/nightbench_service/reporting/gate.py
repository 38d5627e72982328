"""Whether a commit may go in."""

from collections.abc import Collection, Sequence

from nightbench_schemas.api import Gate
from nightbench_schemas.jobs import UNFINISHED
from nightbench_schemas.report import Status
from nightbench_schemas.units import short_hash
from nightbench_service.db.tables import JobRow, RunRow
from nightbench_service.history.commits import expand_sha
from nightbench_service.history.pulls import newest_commit
from nightbench_service.history.runs import branches_first, current_project, describe_run, refreshed, runs_of_commit
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.deciding import WORST_FIRST, decide
from nightbench_service.reporting.measuring_jobs import measuring_jobs
from nightbench_service.service import Service
from nightbench_verdicts.ancestry import same_commit


def gate_commit(
    service: Service, project: StoredProject, ref: str, testbeds: Sequence[str] = (), pr: int | None = None
) -> Gate:
    """The worst status over the testbeds that the commit ran on, or over `testbeds`, each of which must have run."""
    with current_project(service, project) as connection:
        sha = expand_sha(connection, project.id, ref) or ref
        found = [
            run for run in runs_of_commit(connection, project.id, sha) if not run.invalid and (not pr or run.pr == pr)
        ]
        jobs = measuring_jobs(connection, project.id, commit=sha, pr=pr)
        head = newest_commit(connection, project.id, pr) if pr and found else None
    jobs = [job for job in jobs if not testbeds or job.testbed in testbeds]
    by_testbed: dict[str, list[RunRow]] = {}
    for run in branches_first(found):
        if not testbeds or run.testbed in testbeds:
            by_testbed.setdefault(run.testbed, []).append(run)
    by_testbed = {testbed: refreshed(service, project, runs) for testbed, runs in by_testbed.items()}

    explained = by_testbed.keys() | {job.testbed for job in jobs}
    absent = [f"{testbed}: there are no results for this commit." for testbed in testbeds if testbed not in explained]
    if not explained and not absent:
        absent = [f"There are no results for commit {short_hash(sha, long=True)}."]
    objections: list[tuple[Status, str]] = [("inconclusive", reason) for reason in absent + _owed(jobs, by_testbed)]
    with service.database.read() as connection:
        results = [decide(connection, runs) for runs in by_testbed.values()]
    deciding = sorted((run for one in results for run in one.runs), key=lambda run: WORST_FIRST.index(run.status))
    objections += [objection for result in results for objection in result.objections]
    objections.sort(key=lambda objection: WORST_FIRST.index(objection[0]))
    return Gate(
        commit=sha,
        status=objections[0][0] if objections else "pass",
        reasons=[reason for _, reason in objections],
        pending=bool(absent) or _is_coming(jobs, deciding),
        newer_commit=None if same_commit(head, sha) else head,
        runs=[describe_run(service, project, run) for run in deciding],
    )


def _owed(jobs: list[JobRow], measured: Collection[str]) -> list[str]:
    """For each testbed, the job that is under way, or else the one that ended and left it without results."""
    last = {job.testbed: job for job in sorted(jobs, key=lambda job: job.state in UNFINISHED)}
    words = {"failed": "failed: {}", "cancelled": "was cancelled: {}", "done": "has a run that no longer counts."}
    return [
        f"{testbed}: job {job.id} {words.get(job.state, f'is {job.state}.').format(job.error)}".partition("\n")[0]
        for testbed, job in last.items()
        if job.state in UNFINISHED or testbed not in measured
    ]


def _is_coming(jobs: list[JobRow], runs: list[RunRow]) -> bool:
    """A run's missing shards are awaited unless they were jobs, and those have ended."""
    of_jobs = {job.run_id for job in jobs}
    return any(job.state in UNFINISHED for job in jobs) or any(
        run.awaited_shards for run in runs if run.id not in of_jobs
    )
