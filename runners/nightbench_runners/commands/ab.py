"""Measure two revisions side by side on one card."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench.settings_file import read_settings
from nightbench.validation import validated
from nightbench_runners.ab.compare import Request, compare_revisions
from nightbench_runners.ab.render import as_markdown, as_text
from nightbench_runners.commands import options
from nightbench_runners.errors import SetupError
from nightbench_runners.progress import Progress
from nightbench_schemas.settings import ProjectSettings
from nightbench_verdicts.ab.intervals import SMALL_CHANGE_ROUNDS


def ab(
    base: Annotated[str, typer.Argument(help="A commit, branch or tag.")],
    head: Annotated[str, typer.Argument(help="Likewise, or `.` for the checkout with its uncommitted changes.")],
    repo: options.Repo = Path(),
    config: options.ConfigFile = None,
    suites: options.Suites = None,
    cases: options.Cases = None,
    cases_from: options.CasesFrom = None,
    tiers: options.Tiers = None,
    device: options.OneDevice = None,
    testbed: options.Testbed = None,
    rounds: Annotated[
        int, typer.Option(min=SMALL_CHANGE_ROUNDS, help="The most rounds for a case.")
    ] = Request.most_rounds,
    min_change: Annotated[
        float, typer.Option(min=0.0001, help="The smallest relative change that counts.")
    ] = Request.min_change,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A project's settings; a smaller min_change in them counts.")
    ] = None,
    progress: options.ProgressFile = None,
    stages: options.ProgressStages = False,
    json: Annotated[Path | None, typer.Option(help="Write the result here as JSON.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Write a table for the pull request here.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write snapshots to the folders base and head in this one.")] = None,
) -> None:
    """Measure two revisions in turn, in fresh processes, with more rounds only for the cases that are still unclear.

    Exits with 0 once they are compared, whatever the verdicts; 2 for bad usage or configuration; 3 when a check refuses
    the machine; 4 when a side does not build.
    """
    project = validated(ProjectSettings, read_settings(settings) if settings else {}, str(settings))
    for file in filter(None, (json, markdown)):
        file.parent.mkdir(parents=True, exist_ok=True)
    with options.exit_statuses():
        request = Request(
            repo=repo,
            base=base,
            head=head,
            config=config,
            suites=suites or (),
            selection=options.select(cases, cases_from, tiers, None),
            device=device,
            fields=options.run_fields(testbed=testbed),
            most_rounds=rounds,
            min_change=min_change,
            settings=project.verdicts,
            out=out,
        )
        result = compare_revisions(request, Progress(progress, each_case=False, stages=stages))
    if json:
        json.write_text(result.model_dump_json(indent=1), encoding="utf-8")
    if markdown:
        markdown.write_text(as_markdown(result), encoding="utf-8")
    print(as_text(result))
    if result.unbuildable:
        raise typer.Exit(SetupError.status)
