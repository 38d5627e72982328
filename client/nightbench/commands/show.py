"""Summarise one snapshot, with no server."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench.commands.options import BetterOption, ConfigOption, JsonOption, MapOption, UnitOption
from nightbench.mappings import Mappings
from nightbench.reading import read_newest
from nightbench.terminal import print_json
from nightbench.views import print_summary


def show(
    path: Annotated[Path, typer.Argument(help="A snapshot folder, a result file or an archive.")],
    as_json: JsonOption = False,
    pairs: MapOption = None,
    unit: UnitOption = None,
    better: BetterOption = None,
    config: ConfigOption = None,
) -> None:
    """Count a snapshot's tests and benchmarks, and list its environment and whatever could not be read."""
    snapshot = read_newest(path, Mappings.of(config, pairs, unit, better))
    if as_json:
        print_json(snapshot.summary())
    else:
        print_summary(snapshot.summary(), snapshot.meta)
