"""Say whether a commit may go in, for a CI job."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from nightbench.ci import detect
from nightbench.client import Client
from nightbench.commands.options import JsonOption, ProjectOption, UrlOption
from nightbench.gating import (
    exit_2_on_crash,
    looked_up_pull_request,
    post_to_github,
    print_gate,
    with_reports,
    write_files,
)
from nightbench.github_settings import configured_github
from nightbench.placement import commit_under_test
from nightbench.terminal import print_json
from nightbench.validation import validated
from nightbench_schemas.meta import RunFields

EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


@exit_2_on_crash()
def gate(
    project: ProjectOption,
    commit: Annotated[str | None, typer.Option(metavar="SHA", help="By default the CI job's, or HEAD.")] = None,
    pr: Annotated[str | None, typer.Option(metavar="N", help="The pull request; by default the job's.")] = None,
    testbed: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A testbed that must have reported. Repeatable.")
    ] = None,
    wait: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for results.")] = 0,
    as_json: JsonOption = False,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write Markdown.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    github: Annotated[bool, typer.Option("--github", help="Set the commit status and write the comment.")] = False,
    url: UrlOption = None,
) -> None:
    """Report a commit's worst status over testbeds. Exits with 0 for pass, 1 fail, 2 error, 3 inconclusive."""
    repository = configured_github("--github") if github else None
    job = detect()
    if repository and job.head and not (pr or job.pr):
        job = replace(job, pr=looked_up_pull_request(job, repository))
    commit, job_pr = commit_under_test(commit, job, Path())
    number = validated(RunFields, {"pr": pr or job_pr}, "options").pr
    with Client(url) as client:
        answer = client.gate(project, commit, testbeds=testbed or (), pr=number, wait=wait)
        result = with_reports(client, answer, every_case=as_json or junit is not None)
    # Whatever can still end in an error comes before the status is printed.
    write_files(project, result, markdown, junit)
    if as_json:
        print_json(result)
    else:
        print_gate(result)
    if repository:
        post_to_github(repository, project, result, number)
    raise typer.Exit(EXIT_STATUS[result.status])
