"""Merges the rows that share an id, which are attempts of one case."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from nightbench_schemas.base import Outcome
from nightbench_schemas.metrics import COMPILE_METRICS, TIME_METRICS
from nightbench_schemas.snapshot import Cases, Readings
from nightbench_snapshots.columns.collisions import Collisions, Places, find_collisions
from nightbench_snapshots.parsing.text import MAX_DETAILS, MAX_MESSAGE, shortened

_WORST_FIRST: tuple[Outcome, ...] = ("failed", "passed", "skipped")
_TIMES = (*TIME_METRICS, *COMPILE_METRICS, "first_call_ms")


def collapse(
    rows: Cases, readings: Readings, places: Places, metrics: Collection[str] = ()
) -> tuple[Cases, Readings, Collisions]:
    """One row for each case, with the worst outcome, every message, and each implementation's last reading.

    Every format's cases pass through here, so this is where it is noticed that rows with one id disagree.
    """
    if len(set(rows.id)) == len(rows):
        return rows, readings, Collisions()
    attempts: dict[tuple[str, str], list[int]] = {}
    for row, key in enumerate(zip(rows.kind, rows.id, strict=True)):
        attempts.setdefault(key, []).append(row)
    collisions = find_collisions(rows, readings, attempts.values(), places, metrics)
    cases = Cases()
    case_of_row = [0] * len(rows)
    for case, group in enumerate(attempts.values()):
        _append_case(cases, rows, group)
        cases.flaky[case] &= collisions.not_flaky.isdisjoint(group)
        for row in group:
            case_of_row[row] = case
    return cases, _last_readings(replace(readings, case=np.array(case_of_row, np.int32)[readings.case])), collisions


def _last_readings(readings: Readings) -> Readings:
    """Each implementation's last reading of each case, completed by earlier ones that took another kind of time."""
    attempts: dict[tuple[int, str], list[int]] = {}
    for row, key in enumerate(zip(readings.case.tolist(), readings.implementation, strict=True)):
        attempts.setdefault(key, []).append(row)
    times = np.column_stack([readings.number(metric) > 0 for metric in _TIMES])
    whole = readings.take(list(range(len(readings))))
    for *earlier, last in attempts.values():
        for row in reversed(earlier):
            if times[row].any() and not (times[row] & times[last]).any():
                times[last] |= times[row]
                for column in (*whole.numbers.values(), *whole.resolution.values()):
                    column[last] = column[row] if np.isnan(column[last]) else column[last]
                for texts in whole.texts.values():
                    texts[last] = texts[row] if texts[last] is None else texts[last]
    return whole.take([attempts[key][-1] for key in sorted(attempts, key=lambda key: key[0])])


def _append_case(cases: Cases, rows: Cases, group: Sequence[int]) -> None:
    outcomes = {rows.outcome[row] for row in group}
    seconds = [value for row in group if (value := rows.seconds[row]) is not None]
    cases.id.append(rows.id[group[0]])
    cases.kind.append(rows.kind[group[0]])
    cases.outcome.append(next(outcome for outcome in _WORST_FIRST if outcome in outcomes))
    cases.flaky.append({"failed", "passed"} <= outcomes or any(rows.flaky[row] for row in group))
    cases.seconds.append(max(seconds, default=None))
    cases.message.append(joined([rows.message[row] for row in group], "\n", MAX_MESSAGE))
    cases.details.append(joined([rows.details[row] for row in group], "\n\n", MAX_DETAILS))
    cases.properties.append({name: value for row in group for name, value in rows.properties[row].items()})


def joined(texts: Sequence[str], separator: str, limit: int) -> str:
    """Joins the texts, leaving out repeats."""
    return shortened(separator.join(dict.fromkeys(text for text in texts if text)), limit)
