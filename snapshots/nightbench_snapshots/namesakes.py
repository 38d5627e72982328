"""Keeps apart the cases of a run that share an id and come from different matrix legs or executables."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

from nightbench_schemas.base import Scalar
from nightbench_schemas.case_ids import EXECUTABLE, label_value, steady_path, with_label
from nightbench_schemas.legs import leg_differences, setup_of
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.columns.collisions import Places, Relation
from nightbench_snapshots.parsing.text import case_id

Setup = Mapping[str, Scalar]

_USUAL_AXES = ("python", "torch", "triton", "tilelang", "cuda", "rocm", "gpu")
_LAST_RESORTS = ("packages.", "driver", "image")


def setups_of(parts: Sequence[Snapshot]) -> list[Setup]:
    """Each part's environment: what it states, then what the files beside it agree on, then any `meta.json` above."""
    stated = [setup_of(part.meta) for part in parts]
    folders = [posixpath.dirname(part.source.file) if part.source.file else None for part in parts]
    beside: dict[str | None, dict[str, Scalar | None]] = {}
    above: dict[str | None, Setup] = {}
    for part, folder, setup in zip(parts, folders, stated, strict=True):
        if folder is not None and part.cases:
            agreed = beside.setdefault(folder, {})
            agreed |= {key: value if agreed.get(key, value) == value else None for key, value in setup.items()}
        elif folder is not None and setup:
            above.setdefault(folder, setup)
    setups: list[Setup] = []
    for folder, setup in zip(folders, stated, strict=True):
        setup = {key: value for key, value in beside.get(folder, {}).items() if value is not None} | setup
        while folder is not None:
            setup = {**above.get(folder, {}), **setup}
            folder = posixpath.dirname(folder) if folder else None
        setups.append(setup)
    return setups


def set_apart(parts: Sequence[Snapshot], setups: Sequence[Setup]) -> list[Snapshot]:
    """The parts, with a label on the ids of those that would otherwise be merged with another leg or executable."""
    parts = _by_leg(parts, setups)
    paths: dict[str, set[str]] = {}
    for part in parts:
        for case, properties in zip(part.cases.id, part.cases.properties, strict=True):
            if EXECUTABLE in properties:
                paths.setdefault(case, set()).add(steady_path(properties[EXECUTABLE]))
    labels = {case: _telling_parts(found) for case, found in paths.items() if len(found) > 1}

    def labelled(case: str, path: str | None) -> str:
        if path is None or case not in labels:
            return case
        return with_label(case, f"{EXECUTABLE}={label_value(labels[case][steady_path(path)])}")

    return [
        _renamed(part, map(labelled, part.cases.id, (each.get(EXECUTABLE) for each in part.cases.properties)))
        if labels
        else part
        for part in parts
    ]


def _by_leg(parts: Sequence[Snapshot], setups: Sequence[Setup]) -> list[Snapshot]:
    """Every case of a leg is labelled, so that its id does not depend on how far another leg got."""
    members: dict[tuple[tuple[str, Scalar], ...], list[int]] = {}
    for index, setup in enumerate(setups):
        if parts[index].cases and setup:
            members.setdefault(tuple(sorted(setup.items())), []).append(index)
    legs = list(members.values())

    @cache
    def ids(leg: int) -> set[tuple[str, str]]:
        return {key for index in legs[leg] for key in zip(parts[index].cases.kind, parts[index].cases.id, strict=True)}

    clashes = {
        (first, second): keys
        for first, second in combinations(range(len(legs)), 2)
        if not ids(first).isdisjoint(ids(second))
        and (keys := leg_differences(setups[legs[first][0]], setups[legs[second][0]]))
    }
    axes = _fewest_keys(list(clashes.values()))
    result = list(parts)
    for index in (index for leg in set().union(*clashes) for index in legs[leg]):
        labels = (with_label("", f"{key}={label_value(setups[index][key])}") for key in axes if key in setups[index])
        suffix = "".join(labels)
        result[index] = _renamed(parts[index], (case + suffix for case in parts[index].cases.id))
    return result


def _fewest_keys(differences: list[list[str]]) -> list[str]:
    """Keys that tell every pair apart. A Python version brings fifty packages with it, and alone makes the label."""

    def rank(key: str) -> tuple[int, bool, str]:
        return _USUAL_AXES.index(key) if key in _USUAL_AXES else len(_USUAL_AXES), key.startswith(_LAST_RESORTS), key

    chosen = []
    while differences:
        chosen.append(min((key for keys in differences for key in keys), key=rank))
        differences = [keys for keys in differences if chosen[-1] not in keys]
    return chosen


def _telling_parts(paths: set[str]) -> dict[str, str]:
    """Each path without the folders that all share: `attn` and `norm` for `build/attn/bench` and `build/norm/bench`."""
    split = {path: path.split("/") for path in paths}
    for end in (0, -1):
        while all(len(parts) > 1 for parts in split.values()) and len({parts[end] for parts in split.values()}) == 1:
            for parts in split.values():
                parts.pop(end)
    return {path: "/".join(parts) for path, parts in split.items()}


def _renamed(part: Snapshot, ids: Iterable[str]) -> Snapshot:
    return replace(part, cases=replace(part.cases, id=list(map(case_id, ids))))


def places_of(parts: Sequence[Snapshot], setups: Sequence[Setup]) -> Places:
    """A part retries another if it holds only what failed there, or only its cases in the same stated environment."""

    @cache
    def ids(index: int, *outcomes: str) -> set[str]:
        cases = parts[index].cases
        return {case for case, outcome in zip(cases.id, cases.outcome, strict=True) if outcome in outcomes}

    @cache
    def failed_elsewhere(index: int) -> set[str]:
        return set().union(*(ids(other, "failed") for other in range(len(parts)) if other != index))

    @cache
    def relation(failed: int, other: int) -> Relation:
        first, second = parts[failed].source.suites, parts[other].source.suites
        if (first and second and first.isdisjoint(second)) or leg_differences(setups[failed], setups[other]):
            return Relation.APART
        ran, stated = ids(other, "passed", "failed"), not setups[failed].keys().isdisjoint(setups[other])
        if ran <= failed_elsewhere(other) or (stated and ran <= ids(failed, "passed", "failed", "skipped")):
            return Relation.RETRY
        return Relation.UNKNOWN

    names = [part.source.file or (f"shard {part.meta.shard}" if part.meta.shard else "") for part in parts]
    return Places([index for index, part in enumerate(parts) for _ in part.cases.id], names, relation)
