"""What a run says about its environment, and how that differs from what was known."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from nightbench_schemas.base import Model, Scalar
from nightbench_schemas.legs import PER_RUN, leg_differences
from nightbench_schemas.report import EnvironmentChange
from nightbench_schemas.snapshot import Snapshot
from nightbench_verdicts.columns import Flags
from nightbench_verdicts.wording import listed, shorten

LOAD_CLOCK = "sm_clock_under_load_mhz"
MOST_FACTS = 2000
PACKAGE = "packages."

_CPU_KEYS = ("cpu", "cpu_model", "cpu_name", "cpu.model", "cpu.name", "cpu.brand_raw", "processor", "cpu_caches")
_SAMPLED_CLOCKS = ("sm_clock_mhz", "memory_clock_mhz", "mhz_per_cpu", LOAD_CLOCK)
_LIMITS = ("power_limit_w", "sm_clock_max_mhz")
_CLOCK_JITTER = 0.03
"""A sampled clock moves in steps of about 1% without anything having changed."""
_IDLE_CLOCK_MHZ = 600
"""An idle card drops to a few hundred MHz, which says nothing of its speed under load."""
_THROTTLED_SHARE = 0.25
"""A few large GEMMs hit the power cap on any night; a reason is the run's when this share of the cases has it."""


class Facts(Model):
    """Environment keys and `packages.<name>`, each with its last known value."""

    values: dict[str, Scalar] = {}

    def updated(self, newer: "Facts") -> "Facts":
        """A run that lists packages lists all of them, so its list replaces the one that was known."""
        replaced = {*newer.values, *(self.package_keys if newer.package_keys else ())}
        older = [(key, value) for key, value in self.values.items() if key not in replaced]
        return Facts(values=dict(older[-MOST_FACTS:]) | newer.values)

    @property
    def package_keys(self) -> set[str]:
        return {key for key in self.values if key.startswith(PACKAGE)}


def facts_of(snapshot: Snapshot, ours: Flags) -> Facts:
    """The run's environment: its stable metadata, and the clocks and method of the subject's readings (`ours`)."""
    meta, readings = snapshot.meta, snapshot.readings
    values = {key: value for key, value in meta.environment.items() if value != "" and not PER_RUN.search(key)}
    if 0 <= _number(values.get("sm_clock_mhz")) < _IDLE_CLOCK_MHZ:
        del values["sm_clock_mhz"]
    clocks = readings.number("sm_clock_mhz")
    sampled = ours & (clocks > 0)
    if sampled.any():
        values[LOAD_CLOCK] = round(float(np.median(clocks[sampled])))
        texts = np.array(readings.text("throttle_reasons"), object)[sampled]
        reasons = Counter(reason.strip() for text in texts if text for reason in text.split(","))
        common = sorted(reason for reason, count in reasons.items() if count > _THROTTLED_SHARE * len(texts))
        values["throttle_reasons"] = ",".join(common) or "none"
    for method in ("timing", "l2_flush"):
        if method in readings.texts and (
            counts := Counter(filter(None, np.array(readings.texts[method], object)[ours]))
        ):
            values[method] = max(sorted(counts), key=counts.__getitem__)
    return Facts(values=values | {PACKAGE + name: version for name, version in meta.packages.items()})


def changes_between(before: Facts, after: Facts) -> list[EnvironmentChange]:
    """The keys whose values differ, and the packages that were added or removed.

    Any other key that one side lacks is unknown, and not a change. So are all packages, if one side recorded none.
    """
    old, new = before.values, after.values
    keys = {key for key in old.keys() & new.keys() if old[key] != new[key] and _differs(key, old[key], new[key])}
    if LOAD_CLOCK in old and LOAD_CLOCK in new:
        # A clock read once says less than those read under load, and at best repeats them.
        if LOAD_CLOCK not in keys:
            keys.discard("sm_clock_mhz")
        elif "sm_clock_mhz" in keys:
            keys.discard(LOAD_CLOCK)
    changes = [EnvironmentChange(key=key, before=old[key], after=new[key]) for key in keys]
    return in_order([*changes, *_added_and_removed(before, after)])


def _added_and_removed(before: Facts, after: Facts) -> list[EnvironmentChange]:
    """A package whose name is only spelt anew, as `Jinja2` and `jinja2` are, has stayed."""
    old, new = before.package_keys, after.package_keys
    if not (old and new):
        return []
    gone, come = ({re.sub(r"[-_.]+", "-", key).lower(): key for key in keys} for keys in (old - new, new - old))
    changes = (
        EnvironmentChange(
            key=key,
            before=before.values[gone[name]] if name in gone else None,
            after=after.values[key] if name in come else None,
        )
        for name, key in (gone | come).items()
    )
    return [change for change in changes if change.before != change.after]


def in_order(changes: Iterable[EnvironmentChange]) -> list[EnvironmentChange]:
    """The likeliest causes first: the machine and its software, packages' versions, then those that came or went."""
    return sorted(changes, key=lambda one: (one.key.startswith(PACKAGE), None in (one.before, one.after), one.key))


def cpu_model(facts: Facts) -> str:
    """The processor as last stated, or "". Google Benchmark does not name it, so its caches stand for it."""
    return next((" ".join(str(facts.values[key]).split()) for key in _CPU_KEYS if key in facts.values), "")


def different_legs(first: Mapping[str, Scalar], second: Mapping[str, Scalar]) -> bool:
    """Whether two runs are different legs of a matrix, so that neither is a rerun of the other.

    Give each run's environment, or `legs.setup_of(meta)` to count its packages too. Versions, images and the GPU tell
    legs apart. The host, its processor, the card's index and its clocks do not.
    """
    return bool(leg_differences(first, second))


def describe_changes(changes: list[EnvironmentChange], most: int = 3) -> str:
    """The changes in words, such as `torch 2.9.1 to 2.10.0 and driver 575.57 to 595.71`."""
    return listed(list(dict.fromkeys(map(_describe, changes))), most)


def _describe(change: EnvironmentChange) -> str:
    name = change.key.removeprefix(PACKAGE)
    before, after = (shorten(str(value), 24) for value in (change.before, change.after))
    if change.before is None:
        return f"the addition of {name} {after}"
    return f"the removal of {name} {before}" if change.after is None else f"{name} {before} to {after}"


def slowdowns(changes: list[EnvironmentChange], *, sampled: bool) -> dict[str, float]:
    """The most that each changed limit can slow a kernel, `ln(before / after)`; if `sampled`, each clock."""
    keys = (*_LIMITS, "sm_clock_mhz", "memory_clock_mhz") if sampled else _LIMITS
    pairs = {change.key: (_number(change.before), _number(change.after)) for change in changes if change.key in keys}
    return {key: math.log(old) - math.log(new) for key, (old, new) in pairs.items() if old > 0 and new > 0}


def _differs(key: str, before: Scalar, after: Scalar) -> bool:
    old, new = _number(before), _number(after)
    if key in _SAMPLED_CLOCKS and old > 0 and new > 0:
        return abs(new / old - 1) > _CLOCK_JITTER
    # Versions 2.1 and 2.10 differ, but 700 in JSON is "700.0" in XML.
    both_texts = isinstance(before, str) and isinstance(after, str)
    return str(before).lower() != str(after).lower() and (both_texts or old != new)


def _number(value: Scalar | None) -> float:
    try:
        return float("nan" if value is None else value)
    except (ValueError, OverflowError):
        return float("nan")
