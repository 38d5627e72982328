from nightbench_service.db.tables import RunRow
from nightbench_service.reporting.turns import LARGE_CASES, turn_for

SMALL = RunRow(verdict_counts={"unchanged": LARGE_CASES})
LARGE = RunRow(verdict_counts={"unchanged": LARGE_CASES, "new": 1})


def test_large_runs_wait_for_each_other_and_small_ones_do_not_wait_for_them():
    with turn_for([SMALL, LARGE]):
        assert not turn_for([LARGE]).acquire(blocking=False)
        assert turn_for([SMALL]).acquire(blocking=False)
        turn_for([SMALL]).release()
