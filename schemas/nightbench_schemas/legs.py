"""Matrix legs: jobs that run the same cases in environments that were made to differ."""

import re
from collections.abc import Mapping, Sequence

from nightbench_schemas.base import Scalar
from nightbench_schemas.meta import Meta

PER_RUN = re.compile(
    r"(^|[_.])(host(name)?|node|runner_name|container_id|pid|uuid|serial|pci_bus|device_index|visible_devices"
    r"|temp(erature)?|utili[sz]ation|load_avg|used|free|date|time(stamp)?|uptime|run_id|job_id|power_draw)($|[_.])"
    r"|^power_w$",
    re.IGNORECASE,
)
"""Environment keys that differ on every run, or between the like cards of one testbed."""

_OF_THE_MACHINE = re.compile(
    r"(^|[_.])(cpus?|processor|cores|kernel|memory|mhz|clocks?|power|throttle|vbios)($|[_.])", re.IGNORECASE
)
"""Keys that depend on which machine of a pool took the job."""


def setup_of(meta: Meta) -> dict[str, Scalar]:
    """A run's environment, with each package as `packages.<name>`."""
    return meta.environment | {f"packages.{name}": version for name, version in meta.packages.items()}


def is_chosen(key: str) -> bool:
    """Whether a matrix can set this part of the environment, as it does versions, images and the GPU."""
    return key.startswith("packages.") or not (PER_RUN.search(key) or _OF_THE_MACHINE.search(key))


def leg_differences(first: Mapping[str, Scalar], second: Mapping[str, Scalar]) -> list[str]:
    """The keys that make two environments different legs. One that either side lacks is unknown, and no difference."""
    return sorted(
        key
        for key in first.keys() & second.keys()
        if len({str(first[key]).lower(), str(second[key]).lower()} - {""}) > 1
        and first[key] != second[key]
        and is_chosen(key)
    )


def leg_name(setup: Mapping[str, Scalar], keys: Sequence[str]) -> str:
    """Such as "cuda 12.8, torch 2.11", from the first few keys that tell it from other legs."""
    return ", ".join([f"{key.removeprefix('packages.')} {setup[key]}" for key in keys if key in setup][:3])
