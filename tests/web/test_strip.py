from datetime import UTC, date, datetime

from nightbench_service.reporting.recent import RunStatus
from nightbench_web.strip import CELLS, night_strip


def runs(*days, status="pass"):
    """Newest first."""
    return [RunStatus(at, datetime(2026, 3, day, tzinfo=UTC), status, "") for at, day in enumerate(days)][::-1]


def summary(cells):
    return [(cell.day.day, cell.run and cell.run.run_id, cell.count) for cell in cells]


def test_missing_nights_show_up_to_yesterday():
    cells = night_strip(runs(1, 3, 3), date(2026, 3, 5))
    assert summary(cells) == [(1, 0, 1), (2, None, 1), (3, 1, 1), (3, 2, 1), (4, None, 1)]


def test_a_long_pause_is_one_cell():
    assert summary(night_strip(runs(1, 20), date(2026, 3, 21))) == [(1, 0, 1), (2, None, 18), (20, 1, 1)]


def test_runs_that_do_not_fit_are_gathered_by_day_under_the_worst():
    busy = [*runs(*[2] * CELLS), *runs(2, status="fail"), *runs(2, 1, status="inconclusive"), *runs(1)]
    cells = night_strip(busy, date(2026, 3, 2))
    assert [(cell.run.status, cell.count) for cell in cells] == [("inconclusive", 2), ("fail", CELLS + 2)]


def test_only_the_latest_nights_are_kept():
    cells = night_strip(runs(*range(1, 32)), date(2026, 3, 31))
    assert (len(cells), cells[-1].day.day) == (CELLS, 31)


def test_a_run_dated_in_the_future_leaves_no_gap():
    assert summary(night_strip(runs(9), date(2026, 3, 1))) == [(9, 0, 1)]
