"""The environment that a run records. What cannot be read is left out."""

import os
import platform
from collections.abc import Iterable
from pathlib import Path
from statistics import median_low

from nightbench_runners.machine.cards import Card
from nightbench_runners.machine.checks import ASLEEP_SHARE
from nightbench_runners.project.workspace import Workspace
from nightbench_runners.results import Result
from nightbench_schemas.base import Scalar

DIGEST_VARIABLE = "NIGHTBENCH_IMAGE_DIGEST"
CLOCKS = ("sm_clock_mhz", "memory_clock_mhz")


def describe_machine(workspace: Workspace, card: Card) -> dict[str, Scalar]:
    facts: dict[str, Scalar | None] = dict(card.device.environment()) if card.device else {}
    clock, top = facts.get("sm_clock_mhz"), facts.get("sm_clock_max_mhz")
    if isinstance(clock, int | float) and isinstance(top, int | float) and clock < top * ASLEEP_SHARE:
        # Nothing is measured at a sleeping card's clock, and it would show as a change on every other night.
        del facts["sm_clock_mhz"]
    facts |= {
        "cpu": _cpu_model(),
        "image": workspace.config.image,
        "image_digest": workspace.container.digest if workspace.container else os.environ.get(DIGEST_VARIABLE),
    }
    return {name: value for name, value in facts.items() if value not in (None, "")}


def clocks_under_load(attempts: Iterable[Result], subject: str | None) -> dict[str, Scalar]:
    """The median case's clocks. Those read before the run are an idle card's, and differ from night to night."""
    properties = [attempt.properties for attempt in attempts]
    clocks: dict[str, Scalar] = {}
    for clock in CLOCKS:
        readings = [value for each in properties if isinstance(value := each.get(f"{subject}_{clock}"), int | float)]
        if readings:
            clocks[clock] = round(median_low(readings))
    return clocks


def _cpu_model() -> str:
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        lines = []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
