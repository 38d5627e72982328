"""Judge the last snapshot against those before it, with no server."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench.commands.options import (
    BetterOption,
    ConfigOption,
    JsonOption,
    MapOption,
    SubjectOption,
    TestbedOption,
    UnitOption,
)
from nightbench.mappings import Mappings
from nightbench.offline import judge_paths
from nightbench.terminal import print_json
from nightbench.validation import validated
from nightbench.views import ROWS, print_report
from nightbench_publish.markdown import report_markdown
from nightbench_schemas.meta import RunFields


def diff(
    paths: Annotated[list[Path], typer.Argument(help="Snapshot folders, files or archives, oldest first.")],
    as_json: JsonOption = False,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the report as Markdown.")] = None,
    show_all: Annotated[bool, typer.Option("--all", help="List every finding and changed case.")] = False,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A project's settings, as TOML or JSON.")
    ] = None,
    subject: SubjectOption = None,
    testbed: TestbedOption = None,
    pairs: MapOption = None,
    unit: UnitOption = None,
    better: BetterOption = None,
    config: ConfigOption = None,
) -> None:
    """Judge the last snapshot against those before it. Exits with 0 whenever a report could be made."""
    fields = validated(RunFields, {"subject": subject, "testbed": testbed}, "options")
    report = judge_paths(paths, fields, settings, Mappings.of(config, pairs, unit, better))
    if markdown:
        markdown.write_text(report_markdown(report), encoding="utf-8")
    if as_json:
        print_json(report)
    else:
        print_report(report, rows=None if show_all else ROWS)
