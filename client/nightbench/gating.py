"""What `gate` does with the service's answer: the terminal, files, the job's summary, and GitHub."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from nightbench.ci import Job
from nightbench.client import Client
from nightbench.terminal import say, warn
from nightbench.untrusted import pull_request_of
from nightbench_publish.gate import post_comment, post_status
from nightbench_publish.github import GitHub
from nightbench_publish.highlights import NOTABLE
from nightbench_publish.markdown import gate_markdown
from nightbench_publish.rest import GitHubError
from nightbench_schemas.api import Gate
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.merge_queue import queue_entry
from nightbench_schemas.report import Report
from nightbench_schemas.units import short_hash


class GateReport(Gate):
    reports: list[Report]
    """The report of each of `runs`."""


@contextmanager
def exit_2_on_crash() -> Iterator[None]:
    """Exits with 2 on an unexpected exception. Python's own 1 would tell CI that the commit failed."""
    try:
        yield
    except (NightbenchError, OSError, typer.Exit):
        raise
    except Exception as error:
        traceback.print_exc()
        raise NightbenchError(f"the gate has no answer, because of a fault in Nightbench: {error!r}") from error


def with_reports(client: Client, gate: Gate, *, every_case: bool) -> GateReport:
    reports = [client.report(run.id, verdicts=() if every_case else NOTABLE) for run in gate.runs]
    return GateReport(**dict(gate), reports=reports)


def print_gate(gate: GateReport) -> None:
    # Rich is slow to import, and `--json` has no use for it.
    from nightbench.views import print_report, print_status

    # The gate's own status comes first: a run can pass while the gate fails, on another testbed or an earlier run.
    print_status(gate.status, f"for commit {short_hash(gate.commit, long=True)}")
    for reason in gate.reasons:
        say(f"- {reason}")
    if gate.newer_commit:
        say(f"The pull request has a newer commit, {short_hash(gate.newer_commit, long=True)}, whose result counts.")
    for run, report in zip(gate.runs, gate.reports, strict=True):
        say(f"\nRun {run.id}: {run.url}")
        print_report(report)


def write_files(project: str, gate: GateReport, markdown: Path | None, junit: Path | None) -> None:
    write_markdown(gate_markdown(project, gate, gate.reports), markdown)
    if junit:
        from nightbench.gate_junit import write_junit

        junit.parent.mkdir(parents=True, exist_ok=True)
        write_junit(junit, gate, gate.reports)


def write_markdown(text: str, path: Path | None) -> None:
    """Writes Markdown to the requested file, and to the CI job's summary if there is one."""
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(summary).open("a", encoding="utf-8") as file:
                file.write(text + "\n")
        except OSError as error:
            warn(f"the job's summary was not written: {error}")


def looked_up_pull_request(job: Job, github: GitHub) -> int | None:
    """The number that a fork's `workflow_run` event leaves out. Without it, the commit is gated as a whole."""
    try:
        return pull_request_of(job, github).number
    except NightbenchError as error:
        warn(f"the pull request was not found: {error}")
        return None


def post_to_github(github: GitHub, project: str, gate: GateReport, pr: int | None) -> None:
    """Posts the status and comment. A refusal only warns, because a fork's token cannot write."""
    # Nothing looks again once this command has ended, so what is missing now is not "pending".
    final = gate.model_copy(update={"pending": False})
    pr = pr or next((run.pr for run in gate.runs if run.pr), None)
    try:
        post_status(github, project, final)
    except GitHubError as error:
        warn(f"the commit status was not set: {error}")
    # The comment is about the pull request's head, which a merge queue's commit never is.
    if any(queue_entry(run.branch) for run in gate.runs):
        return
    try:
        if pr and post_comment(github, project, pr, final, gate.reports) is None:
            warn(
                f"pull request {pr} has moved on from {short_hash(gate.commit, long=True)},"
                " so its comment stays as it is",
                "note",
            )
    except GitHubError as error:
        warn(f"the comment was not written: {error}")
