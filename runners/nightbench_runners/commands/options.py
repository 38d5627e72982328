"""The options that `run`, `ab` and `calibrate` share, and the way that they end."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from nightbench_runners.errors import RunError
from nightbench_runners.measured.plan import TIERS, Selection
from nightbench_runners.project.process import stopping_on_signals
from nightbench_schemas.meta import RunFields

Repo = Annotated[Path, typer.Option(help="The project's checkout.")]
ConfigFile = Annotated[Path | None, typer.Option("--config", help="Use this file in place of nightbench.toml.")]
Suites = Annotated[list[str] | None, typer.Option("--suite", help="Only this suite. Repeatable.")]
Cases = Annotated[list[str] | None, typer.Option("--case", help="Only the case with this id. Repeatable.")]
CasesFrom = Annotated[Path | None, typer.Option(help="Only the cases in this file, one id a line.")]
Tiers = Annotated[list[str] | None, typer.Option("--tier", help=f"Only this tier: {', '.join(TIERS)}. Repeatable.")]
OneDevice = Annotated[str | None, typer.Option("--device", help="A card's index or UUID, or `cpu`.")]
Testbed = Annotated[str | None, typer.Option(help="What runs are comparable on. By default the GPU's model.")]
ProgressFile = Annotated[Path | None, typer.Option("--progress", help="Append a JSON line here for each case.")]
ProgressStages = Annotated[bool, typer.Option("--progress-stages", hidden=True)]


def select(cases: list[str] | None, cases_from: Path | None, tiers: list[str] | None, shard: str | None) -> Selection:
    if cases_from:
        listed = [line for line in cases_from.read_text("utf-8-sig", "replace").split("\n") if line.strip()]
        if not listed:
            raise RunError(f"{cases_from} names no case")
        cases = [*(cases or ()), *listed]
    if unknown := set(tiers or ()) - set(TIERS):
        raise RunError(f"there is no tier {min(unknown)!r}; the tiers are {', '.join(TIERS)}")
    return Selection(cases or None, tiers or None, [] if shard is None else [_shard(shard)])


def run_fields(**given: str | None) -> RunFields:
    try:
        return RunFields.model_validate(given)
    except ValidationError as error:
        raise RunError(f"--{error.errors()[0]['loc'][0]} must be one line of 1 to 200 characters") from None


@contextmanager
def exit_statuses() -> Iterator[None]:
    try:
        with stopping_on_signals():
            yield
    except RunError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(error.status) from None


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count) <= 10_000):
        raise RunError(f"--shard must be I/N with I from 1 to N, such as 2/4, and is {text!r}")
    return int(index) - 1, int(count)
