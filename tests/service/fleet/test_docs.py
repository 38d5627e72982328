"""The page on the fleet keeps up with the code."""

import re
import tomllib
from pathlib import Path

import typer

from nightbench.commands.job import group
from nightbench_runners.commands.worker import worker
from nightbench_schemas.fleet_settings import FleetSettings, Schedule
from nightbench_schemas.settings import ProjectSettings
from tests.support.servers import sqlite_only

PAGE = (Path(__file__).parents[3] / "docs" / "fleet.md").read_text()


def test_every_setting_option_and_command_is_named():
    app = typer.Typer(add_completion=False)
    app.command()(worker)
    options = [(each.secondary_opts or each.opts)[0] for each in typer.main.get_command(app).params if not each.hidden]
    commands = [f"nightbench job {name}" for name in typer.main.get_command(group).commands]
    wanted = {*options, *commands, *Schedule.model_fields, *FleetSettings.model_fields} - {"--url", "schedules"}
    assert [name for name in wanted if f"`{name}" not in PAGE] == []


@sqlite_only
def test_every_metric_is_named(fleet):
    names = re.findall(r"# TYPE nightbench_(\w+)", fleet.api.http.get("/metrics").text)
    assert (len(names) > 10, [name for name in names if f"`{name}`" not in PAGE]) == (True, [])


def test_the_example_settings_are_valid():
    (example,) = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    assert ProjectSettings.model_validate(tomllib.loads(example)).fleet.schedules
