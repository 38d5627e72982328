"""Measure this card's real bandwidth and matrix rates, and keep them with its testbed."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench_runners.calibrate import calibrate_testbed
from nightbench_runners.commands import options
from nightbench_runners.machine.saved_ceilings import ceilings_file
from nightbench_runners.project.config import find_config
from nightbench_schemas.units import format_value


def calibrate(
    repo: options.Repo = Path(),
    config: options.ConfigFile = None,
    device: options.OneDevice = None,
    testbed: options.Testbed = None,
    json: Annotated[bool, typer.Option("--json", help="Print the ceilings as JSON.")] = False,
) -> None:
    """Measure the card's ceilings. Every later run of the testbed on this machine carries them in its snapshot."""
    with options.exit_statuses():
        fields = options.run_fields(testbed=testbed)
        name, ceilings = calibrate_testbed(repo, find_config(repo, config), device, fields.testbed)
    if json:
        print(ceilings.model_dump_json())
        return
    print(f"memory  {format_value(ceilings.bandwidth_tbs, 'TB/s')}")
    for key, rate in ceilings.tflops.items():
        print(f"{key:<6}  {format_value(rate, 'TFLOP/s')}")
    print(f"Kept for the testbed {name} in {ceilings_file(name)}")
