"""Store one run in the service."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench.client import Client
from nightbench.commands.options import (
    BetterOption,
    ConfigOption,
    JsonOption,
    MapOption,
    ProjectOption,
    SubjectOption,
    TestbedOption,
    UnitOption,
    UrlOption,
)
from nightbench.mappings import Mappings
from nightbench.placement import hash_of
from nightbench.uploading import given_fields, prepare, print_receipt


def upload(
    paths: Annotated[list[Path], typer.Argument(help="The folders, files and archives of one run.")],
    project: ProjectOption,
    commit: Annotated[str | None, typer.Option(metavar="SHA", help="The commit that was measured.")] = None,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="Its branch.")] = None,
    pr: Annotated[str | None, typer.Option(metavar="N", help="Its pull request.")] = None,
    base_branch: Annotated[str | None, typer.Option(metavar="NAME", help="The pull request's target.")] = None,
    merge_base: Annotated[str | None, typer.Option(metavar="SHA", help="Where it left that target.")] = None,
    date: Annotated[str | None, typer.Option(metavar="WHEN", help="When it ran; UTC unless it has an offset.")] = None,
    testbed: TestbedOption = None,
    subject: SubjectOption = None,
    run_key: Annotated[str | None, typer.Option(metavar="KEY", help="Uploads that share it are one run.")] = None,
    attempt: Annotated[str | None, typer.Option(metavar="N", help="Tells reruns under one run key apart.")] = None,
    shard: Annotated[str | None, typer.Option(metavar="NAME", help="Which part of the run this is.")] = None,
    shards: Annotated[str | None, typer.Option(metavar="N", help="How many uploads complete the run.")] = None,
    subset: Annotated[bool, typer.Option("--subset", help="Only part of the suite was run, on purpose.")] = False,
    run_url: Annotated[str | None, typer.Option(metavar="URL", help="The CI job's page.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="A line shown with the run.")] = None,
    detect: Annotated[bool, typer.Option(help="Ask the CI variables and git for what the files do not say.")] = True,
    as_json: JsonOption = False,
    url: UrlOption = None,
    pairs: MapOption = None,
    unit: UnitOption = None,
    better: BetterOption = None,
    config: ConfigOption = None,
    untrusted: Annotated[
        bool, typer.Option("--untrusted", help="A fork made the files: ask GitHub, not them, where the run belongs.")
    ] = False,
) -> None:
    """Store one run and print its comparison link. Safe to repeat. Options override the files, CI and git."""
    given = given_fields(
        commit=hash_of(commit, Path()),
        branch=branch,
        pr=pr,
        base_branch=base_branch,
        merge_base=hash_of(merge_base, Path()),
        date=date,
        testbed=testbed,
        subject=subject,
        run_key=run_key,
        attempt=attempt,
        shard=shard,
        shards=shards,
        subset=subset or None,
        run_url=run_url,
        note=note,
    )
    mappings = Mappings.of(config, pairs, unit, better)
    with Client(url) as client:
        files, fields = prepare(paths, given, mappings, detect=detect, untrusted=untrusted)
        print_receipt(client.upload(project, files, fields), as_json=as_json)
