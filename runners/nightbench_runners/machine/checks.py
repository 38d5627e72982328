"""Checks of the machine before a run. Each one that fails marks the run as disturbed, or refuses it."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from nightbench_runners.measured.probes.device import Device, Environment, Sample
from nightbench_schemas.base import StrictModel

Action = Literal["mark", "refuse", "ignore"]

POLL_S = 0.1
CONTEXT_MIB = 384
"""A little less than the memory that one process's context takes on a data-centre card."""
ASLEEP_SHARE = 0.5
"""Idle cards drop to between a twentieth and a half of their top clock; nobody benchmarks there."""


class Checks(StrictModel):
    """The `[checks]` table of `nightbench.toml`."""

    busy: Action = "mark"
    """What to do when something else is using the card."""
    idle_utilisation: float = Field(5, ge=0, le=100)
    """The highest utilisation, in percent, of a card that counts as free."""
    idle_memory_mib: NonNegativeFloat = 1024
    """The most memory in use on a card that counts as free. The driver itself holds 615 MiB of an idle H200."""
    settle_s: float = Field(3, ge=0, le=3600)
    """How long a busy card is given to fall quiet: utilisation and memory lag behind a process that has ended."""

    clock: Action = "mark"
    sm_clock_mhz: PositiveFloat | None = None
    """The SM clock that the card should be set to."""
    memory_clock_mhz: PositiveFloat | None = None

    power: Action = "mark"
    power_limit_w: PositiveFloat | None = None

    tolerance: float = Field(0.01, ge=0, lt=1)
    """How far, relatively, a clock or the power cap may be from what is expected. A clock step is about 15 MHz."""

    disk: Action = "mark"
    free_disk_gib: NonNegativeFloat = 1
    """The least free space where the snapshot is written."""


@dataclass(frozen=True)
class FailedCheck:
    message: str
    """One sentence, fit for `Meta.disturbed`."""
    refuse: bool


def check_machine(device: Device | None, folder: Path, checks: Checks) -> list[FailedCheck]:
    """The checks that fail for this device and for the results `folder`, which need not exist yet."""
    busy = card_busy(device, checks)
    environment = device.environment() if device else {}
    outcomes: list[tuple[Action, str | None]] = [
        (checks.busy, busy),
        (checks.clock, _sm_clock(environment, checks)),
        (checks.clock, _memory_clock(environment, checks)),
        (checks.power, _unexpected("power cap", environment.get("power_limit_w"), checks.power_limit_w, "W", checks)),
        (checks.disk, _short_of_disk(folder, checks)),
    ]
    return [FailedCheck(message, action == "refuse") for action, message in outcomes if message and action != "ignore"]


def card_busy(device: Device | None, checks: Checks | None = None) -> str | None:
    """Why the card seems to be in someone else's use, or None. Call it while no process of ours holds the card.

    A free card answers at once. Traces of a child that has just ended fade within `settle_s`; a stranger's stay.
    """
    checks = checks or Checks()
    if device is None or checks.busy == "ignore":
        return None
    deadline = time.monotonic() + checks.settle_s
    while True:
        # Only a sample that starts after the deadline can convict, however slow the probe or the machine.
        settled = time.monotonic() >= deadline
        signs = _signs_of_use(device.sample(), checks)
        if not signs:
            return None
        if settled:
            return f"Something else was using the card: {', '.join(signs)}."
        time.sleep(POLL_S)


def _signs_of_use(sample: Sample, checks: Checks) -> list[str]:
    """Evidence that the card is in use. One sign is enough, since containers and MIG instances hide some."""
    signs = []
    if strangers := sorted(set(sample.processes or ()) - {os.getpid()}):
        signs.append(f"{'process' if len(strangers) == 1 else 'processes'} {' and '.join(map(str, strangers))}")
    if sample.utilisation is not None and sample.utilisation > checks.idle_utilisation:
        signs.append(f"{sample.utilisation:.0f}% utilisation")
    allowed = checks.idle_memory_mib
    if sample.memory_reserved_mib is not None and "idle_memory_mib" not in checks.model_fields_set:
        allowed = max(allowed, sample.memory_reserved_mib + CONTEXT_MIB)
    if sample.memory_used_mib is not None and sample.memory_used_mib > allowed:
        signs.append(f"{sample.memory_used_mib:,.0f} MiB of memory in use")
    return signs


def _sm_clock(environment: Environment, checks: Checks) -> str | None:
    """Checks the SM clock. An idle card's clock says nothing, so the clock that it will run at is checked."""
    now, top = environment.get("sm_clock_mhz"), environment.get("sm_clock_max_mhz")
    problem = _unexpected("SM clock", now, checks.sm_clock_mhz, "MHz", checks)
    if problem and isinstance(now, int | float) and isinstance(top, int | float) and now < top * ASLEEP_SHARE:
        target = environment.get("sm_clock_application_mhz", top)
        return _unexpected("SM clock that the idle card wakes to", target, checks.sm_clock_mhz, "MHz", checks)
    return problem


def _memory_clock(environment: Environment, checks: Checks) -> str | None:
    """Checks the memory clock: the top one where a probe gives it, since the clock drops at idle."""
    clock = environment.get("memory_clock_max_mhz", environment.get("memory_clock_mhz"))
    return _unexpected("memory clock", clock, checks.memory_clock_mhz, "MHz", checks)


def _unexpected(what: str, value: object, expected: float | None, unit: str, checks: Checks) -> str | None:
    if expected is None:
        return None
    if not isinstance(value, int | float):
        return f"The {what} should be {expected:g} {unit} and could not be read."
    if abs(value - expected) > checks.tolerance * expected:
        return f"The {what} was {value:g} {unit}, not the expected {expected:g} {unit}."
    return None


def _short_of_disk(folder: Path, checks: Checks) -> str | None:
    folder = folder.absolute()
    try:
        free_gib = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free / 2**30
    except OSError as error:
        return f"The free space at {folder} could not be read: {error.strerror}."
    if free_gib < checks.free_disk_gib:
        return f"Only {free_gib:,.2f} GiB of disk was free at {folder}; {checks.free_disk_gib:,.10g} GiB is wanted."
    return None
