"""The devices that a worker runs jobs on, and the locks that keep two workers off one."""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from nightbench_runners.machine.cards import CPU
from nightbench_schemas.base import DEFAULT_TESTBED
from nightbench_schemas.errors import NightbenchError

NIGHTBENCH = (sys.executable, "-P", "-m", "nightbench")
"""With `-P`, so that a checkout cannot stand in for one of Nightbench's own packages."""


@dataclass(frozen=True)
class Slot:
    """A device, which runs one job at a time."""

    device: str
    """As the runner's `--device` takes it."""
    model: str = DEFAULT_TESTBED
    uuid: str | None = None
    members: tuple["Slot", ...] = ()
    """Where it is several cards that serve one job together, each of them."""


def find_slots(names: Sequence[str], variables: dict[str, str], probe: str | None = None) -> list[Slot]:
    """The named devices, else every accelerator, else the CPU."""
    if set(names) == {CPU}:
        # Naming the CPU twice gives two jobs at a time, for suites that time nothing.
        return [Slot(CPU)] * len(names)
    visible = _probe(variables, probe)
    if not names:
        return visible or [Slot(CPU)]
    slots: list[Slot] = []
    taken: list[Slot] = []
    for name in names:
        members = []
        for part in name.split(","):
            card = next((slot for slot in visible if part in (slot.device, slot.uuid)), None)
            if card is None or card in taken:
                problem = "is named twice" if card else "is not among those that `nightbench probe` lists"
                raise NightbenchError(f"the device {part!r} {problem}")
            members.append(card)
            taken.append(card)
        group = replace(members[0], device=",".join(card.device for card in members), members=tuple(members))
        slots.append(group if len(members) > 1 else members[0])
    return slots


def cards_of(slots: Sequence[Slot]) -> list[Slot]:
    return [card for slot in slots for card in slot.members or [slot]]


def name_testbed(slots: Sequence[Slot], given: str | None) -> str:
    models = sorted({card.model for card in cards_of(slots)})
    if len(models) > 1:
        raise NightbenchError(
            f"this machine has {' and '.join(models)}, whose readings are not comparable:"
            " start a worker for each, with --device"
        )
    return given or models[0]


@contextmanager
def locked(file: Path, refusal: str) -> Iterator[None]:
    """Holds a file lock, which the kernel releases however the process ends."""
    # Another user's file in a shared folder can be read and locked, but not opened for creation.
    descriptor = os.open(file, os.O_RDONLY if file.exists() else os.O_RDONLY | os.O_CREAT, 0o644)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise NightbenchError(refusal) from None
        yield
    finally:
        os.close(descriptor)


def lock_file(slot: Slot) -> Path:
    name = hashlib.sha256((slot.uuid or f"{slot.model} {slot.device}").encode()).hexdigest()[:16]
    return Path(tempfile.gettempdir(), f"nightbench-device-{name}.lock")


def _probe(variables: dict[str, str], command: str | None) -> list[Slot]:
    """Lists the devices from a child process, so that no vendor library is ever loaded into the worker."""
    arguments = [*NIGHTBENCH, "probe", "--json", *([f"--command={command}"] if command else [])]
    done = subprocess.run(
        arguments, env=variables, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False
    )
    if done.returncode:
        raise NightbenchError(f"the devices cannot be listed: {done.stderr.strip().removeprefix('error: ')[-500:]}")
    return [
        Slot(str(index), str(facts.get("gpu") or DEFAULT_TESTBED), facts.get("gpu_uuid"))
        for index, facts in enumerate(json.loads(done.stdout)["devices"])
    ]
