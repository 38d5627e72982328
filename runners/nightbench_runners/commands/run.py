"""Run a project's suites on this machine, or the built-in ones, and write a snapshot."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench_runners.commands import options
from nightbench_runners.progress import Progress
from nightbench_runners.project.config import find_config
from nightbench_runners.run import run_suites
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.units import plural


def run(
    out: Annotated[Path, typer.Option(help="The folder for the snapshot. An earlier one there is replaced.")],
    repo: options.Repo = Path(),
    config: options.ConfigFile = None,
    suites: options.Suites = None,
    cases: options.Cases = None,
    cases_from: options.CasesFrom = None,
    tiers: options.Tiers = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Only the Ith of N shares, from 1.")] = None,
    devices: Annotated[
        list[str] | None, typer.Option("--device", help="A card's index or UUID, or `cpu`. Several share the cases.")
    ] = None,
    testbed: options.Testbed = None,
    note: Annotated[str | None, typer.Option(help="A line to show with the run.")] = None,
    progress: options.ProgressFile = None,
    stages: options.ProgressStages = False,
) -> None:
    """Run the suites of nightbench.toml, or without one the built-in suites, and write a snapshot.

    Exits with 0 once a snapshot is written, whatever the cases' outcomes; 2 for bad usage or configuration; 3 when a
    check refuses the machine; 4 when the project's set-up fails.
    """
    with options.exit_statuses():
        snapshot = run_suites(
            repo,
            find_config(repo, config),
            out,
            suites=suites or (),
            selection=options.select(cases, cases_from, tiers, shard),
            devices=devices or (),
            fields=options.run_fields(testbed=testbed, note=note),
            progress=Progress(progress, stages=stages),
        )
    print(_summary(snapshot, out))


def _summary(snapshot: Snapshot, out: Path) -> str:
    summary, meta = snapshot.summary(), snapshot.meta
    lines = [
        f"{plural(counts.total, noun)}: {counts.passed} passed, {counts.failed} failed, {counts.skipped} skipped"
        for noun, counts in (("test", summary.tests), ("benchmark", summary.benchmarks))
    ]
    lines += [f"{plural(len(meta.not_run), 'case')} never ran; meta.json lists them"] if meta.not_run else []
    lines += [f"Incomplete: {reason}" for reason in snapshot.incomplete]
    lines += [f"Warning: {warning}" for warning in snapshot.warnings]
    lines += [f"Disturbed: {reason}" for reason in meta.disturbed]
    return "\n".join([*lines, f"Snapshot of the testbed {meta.testbed_name} written to {out}"])
