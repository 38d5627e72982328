"""Which of the implementations that a run measured are the library's own."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from nightbench_schemas.metrics import TIME_METRICS, UNNAMED
from nightbench_schemas.snapshot import Readings, Snapshot
from nightbench_verdicts.columns import Flags, Texts
from nightbench_verdicts.names import matcher

_USUAL_RIVALS = ("baseline", "ref", "torch", "pytorch", "eager", "cublas", "cudnn", "rocblas", "numpy")


def infer_subject(
    snapshot: Snapshot, previous: str | None, rivals: set[str], untimed: Iterable[str] = ()
) -> str | None:
    """Of the implementations that never have a ratio, the one timed in the most cases.

    The history has a say. Its subject stays while it is a candidate, so that a subset in which a rival happens to be
    timed more often does not swap them; and one of its `rivals` does not take over when the subject's readings vanish.
    Where nothing is timed, `untimed` counts instead: it has an implementation's name for each case that measured it.
    """
    readings = snapshot.readings
    ratioed = with_ratio(readings)
    measured = Counter(np.array(readings.implementation, object)[is_timed(readings)]) or Counter(untimed)
    counts: dict[str, int] = {name: count for name, count in measured.items() if name not in ratioed}
    if len(counts) > 1:
        counts.pop(UNNAMED, None)
    if any(place_in(previous, name) is not None for name in counts):
        return previous
    if previous and previous not in ratioed:
        counts = {name: count for name, count in counts.items() if name not in rivals}
    return min(counts, key=lambda name: (-counts[name], name.startswith(_USUAL_RIVALS), name), default=previous)


def place_in(subject: str | None, name: str) -> int | None:
    """Which part of the subject names an implementation. Commas divide the parts; `*` and `?` are wildcards."""
    if name == subject:
        return 0
    parts = (subject or "").split(",")
    return next((place for place, part in enumerate(parts) if matcher(part.strip()).fullmatch(name)), None)


def is_subject(names: Texts, subject: str | None) -> Flags:
    own = {name for name in set(names) if name == UNNAMED or place_in(subject, name) is not None}
    return np.fromiter(map(own.__contains__, names), bool, len(names))


def is_timed(readings: Readings) -> Flags:
    timed: Flags = np.any([readings.number(metric) > 0 for metric in TIME_METRICS], axis=0)
    return timed


def with_ratio(readings: Readings) -> set[str]:
    """The implementations that the harness itself calls rivals, by giving their time over the subject's."""
    return set(np.array(readings.implementation, object)[~np.isnan(readings.number("ratio"))])
