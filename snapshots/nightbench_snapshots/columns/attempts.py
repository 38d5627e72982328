"""Merges the rows that share an id, which are attempts of one case."""

from collections.abc import Sequence

import numpy as np

from nightbench_schemas.base import Outcome
from nightbench_schemas.snapshot import Cases, Readings
from nightbench_snapshots.parsing.text import MAX_DETAILS, MAX_MESSAGE, shortened

_WORST_FIRST: tuple[Outcome, ...] = ("failed", "passed", "skipped")


def collapse(rows: Cases, readings: Readings) -> tuple[Cases, Readings]:
    """One row for each case, with the worst outcome, every message, and each implementation's last reading."""
    if len(set(rows.id)) == len(rows):
        return rows, readings
    attempts: dict[tuple[str, str], list[int]] = {}
    for row, key in enumerate(zip(rows.kind, rows.id, strict=True)):
        attempts.setdefault(key, []).append(row)
    cases = Cases()
    case_of_row = [0] * len(rows)
    for case, group in enumerate(attempts.values()):
        _append_case(cases, rows, group)
        for row in group:
            case_of_row[row] = case
    owners = np.array(case_of_row, np.int32)[readings.case]
    last = {key: row for row, key in enumerate(zip(owners.tolist(), readings.implementation, strict=True))}
    kept = [last[key] for key in sorted(last, key=lambda key: key[0])]
    measured = [metric for metric, column in readings.numbers.items() if not np.isnan(column[kept]).all()]
    texts = {metric: [column[row] for row in kept] for metric, column in readings.texts.items()}
    return cases, Readings(
        owners[kept],
        [readings.implementation[row] for row in kept],
        {metric: readings.numbers[metric][kept] for metric in measured},
        {metric: column for metric, column in texts.items() if any(text is not None for text in column)},
        {metric: readings.resolution[metric][kept] for metric in measured if metric in readings.resolution},
    )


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
