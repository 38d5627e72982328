"""Recent nights in a row, with those that had no run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from nightbench_service.reporting.recent import RunStatus
from nightbench_web import wording

CELLS = 28
# More nights in a row than this without a run become one cell, so that a long pause does not hide the runs before it.
_LONGEST_SHOWN_GAP = 4


@dataclass(frozen=True)
class StripCell:
    day: date
    run: RunStatus | None = None
    """None for nights without one."""
    count: int = 1
    """How many runs it stands for, or how many nights without one."""

    @property
    def description(self) -> str:
        if self.run is None:
            return f"{wording.day(self.day)}: no run"
        among = f", the worst of {self.count} runs" if self.count > 1 else ""
        return f"{wording.day(self.day)}{among}: {wording.state_label(self.run.status).word}. {self.run.headline}"


def night_strip(runs: Sequence[RunStatus], today: date) -> list[StripCell]:
    """Oldest first, up to today, from runs that are newest first. Today is not missing: its run may still come.

    Each run has a cell while all of them fit. Beyond that each day has one, for the latest of its worst runs.
    """
    days: dict[date, list[RunStatus]] = {}
    for run in runs:
        days.setdefault(run.date.date(), []).append(run)
    ordered = sorted(days)
    cells: list[StripCell] = []
    for day, following in zip(ordered, [*ordered[1:], today], strict=False):
        if len(runs) <= CELLS:
            cells += [StripCell(day, run) for run in reversed(days[day])]
        else:
            worst = min(days[day], key=lambda run: (run.status != "fail", run.status == "pass"))
            cells.append(StripCell(day, worst, len(days[day])))
        absent = (following - day).days - 1
        if absent > _LONGEST_SHOWN_GAP:
            cells.append(StripCell(day + timedelta(1), count=absent))
        else:
            cells += [StripCell(day + timedelta(later + 1)) for later in range(absent)]
    return cells[-CELLS:]
