from concurrent.futures import ThreadPoolExecutor, wait

from nightbench_service.db.tables import RunRow
from nightbench_service.reporting.turns import LARGE_CASES, turn_for

SMALL = RunRow(verdict_counts={"unchanged": LARGE_CASES})
LARGE = RunRow(verdict_counts={"unchanged": LARGE_CASES, "new": 1})


def take_turn(run):
    with turn_for([run]):
        pass


def test_large_runs_wait_for_each_other_and_small_ones_do_not_wait_for_them():
    with ThreadPoolExecutor(2) as pool:
        with turn_for([SMALL, LARGE]):
            large = pool.submit(take_turn, LARGE)
            pool.submit(take_turn, SMALL).result(timeout=60)
            assert not wait([large], timeout=0.3).done
        large.result(timeout=60)
