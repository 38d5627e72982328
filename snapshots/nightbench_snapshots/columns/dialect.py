"""Decides which `<implementation>_<metric>` properties are readings, and which implementation each belongs to."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from nightbench_schemas.metrics import COMPILE_METRICS, NUMBER_METRICS, TEXT_METRICS, TIME_METRICS, UNNAMED
from nightbench_snapshots.columns.collisions import RESULT_METRICS
from nightbench_snapshots.parsing.text import MAX_NAME, plain

BASELINE = "baseline"
BASELINE_TAG = "baseline_tag"

_EARLIER_NAMES = {"compute_roof": "roof_key"}
_METRIC = "|".join([*NUMBER_METRICS, *TEXT_METRICS, *_EARLIER_NAMES])
_PROPERTY = re.compile(rf"(?:(.+?)_)??({_METRIC})", re.DOTALL)
_NOT_TIMED = {"error", "unavailable"}

ANCHORS = frozenset({*TIME_METRICS, *COMPILE_METRICS, "first_call_ms", *_NOT_TIMED})
"""The metrics that show a prefix to be an implementation."""


@dataclass(frozen=True)
class Layout:
    """Where the values of one list of property names belong. A suite has thousands of cases and few layouts."""

    implementations: list[str]
    cells: list[tuple[int, int, str]]
    """For each value that is part of a reading: its position, its implementation's index, and its metric."""
    others: list[tuple[int, str]]
    """The position and name of each value that stays a property."""
    repeated: list[tuple[int, int, str, bool]]
    """Each result that a later value replaces: the two positions, its name, and whether its owner has a ratio."""


@lru_cache(maxsize=4096)
def _split(name: str) -> tuple[str, str] | None:
    """The implementation and the metric that a property would be, going by its name alone."""
    match = _PROPERTY.fullmatch(name)
    if match is None or name.endswith("_no_ratio") or (match[1] is None and match[2] in _NOT_TIMED):
        return None
    return plain(match[1] or UNNAMED, MAX_NAME), _EARLIER_NAMES.get(match[2], match[2])


def find_layout(names: Sequence[str], tag: str, ordinary: Collection[int]) -> Layout:
    """Splits properties into readings. `tag` is the value of `baseline_tag`; `ordinary` positions are left alone.

    A prefix is an implementation only if the case times it, or says why it could not: `input_dtype`,
    `peak_bytes` and `compression_ratio` are ordinary properties.
    """
    found: dict[str, dict[str, int]] = {}
    repeats: dict[str, int] = {}
    seen: Counter[str] = Counter()
    replaced: list[tuple[int, str, str]] = []
    for position, name in enumerate(names):
        if len(name) > MAX_NAME or position in ordinary or (parts := _split(name)) is None:
            continue
        owner, metric = parts
        seen[name] += 1
        # Once `baseline_*` has repeated the tagged rival, a second set belongs to a rival really called so.
        if owner == BASELINE and tag and seen[name] == 1:
            repeats[metric] = position
            found.setdefault(tag, {})
        else:
            if metric in found.setdefault(owner, {}) and metric in RESULT_METRICS:
                replaced.append((found[owner][metric], owner, metric))
            found[owner][metric] = position
    if tag in found:
        found[tag] = repeats | found[tag]
    real = {owner: cells for owner, cells in found.items() if not ANCHORS.isdisjoint(cells)}
    taken = {names[position] for cells in real.values() for position in cells.values()}
    if repeats and tag in real:
        taken |= {BASELINE_TAG, *(names[position] for position in repeats.values())}
    if UNNAMED not in real and "roof_key" in found.get(UNNAMED, {}):
        for cells in real.values():
            cells.setdefault("roof_key", found[UNNAMED]["roof_key"])
    return Layout(
        list(real),
        [(position, row, metric) for row, cells in enumerate(real.values()) for metric, position in cells.items()],
        [(position, plain(name, MAX_NAME)) for position, name in enumerate(names) if name and name not in taken],
        [(first, found[owner][metric], names[first], "ratio" in found[owner]) for first, owner, metric in replaced],
    )


def names_a_metric(name: str) -> bool:
    """Whether a property of this name could be taken for part of a reading."""
    return len(name) <= MAX_NAME and _split(name) is not None
