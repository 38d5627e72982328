from concurrent.futures import ThreadPoolExecutor, wait

import anyio.to_thread

from nightbench_service.db.tables import RunRow
from nightbench_service.reporting import turns
from nightbench_service.reporting.turns import LARGE_CASES, turn_for
from tests.support.nights import night
from tests.support.servers import sqlite_only, wait_until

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


@sqlite_only
def test_a_request_waits_for_its_turn_without_a_thread(api, service, monkeypatch):
    base, head = (api.upload(night(number)) for number in range(2))
    monkeypatch.setattr(turns, "_SMALL", line := turns.Line(1))
    threads = api.http.portal.call(anyio.to_thread.current_default_thread_limiter)
    sides = f"compare/run:{base}...run:{head}"
    paths = [f"/api/v1/projects/kernels/{sides}", f"/kernels/{sides}", "/kernels/scorecard"]
    paths.append("/api/v1/projects/kernels/scorecard?op=unknown")

    with ThreadPoolExecutor(len(paths)) as pool:
        with turn_for([SMALL]):
            answers = [pool.submit(api.http.get, path) for path in paths]
            wait_until(lambda: len(line._turns) == 5 and not threads.borrowed_tokens, "all to wait without a thread")
            assert service.database.engine.pool.checkedout() == 0
            assert not any(answer.done() for answer in answers)
        assert [answer.result(timeout=60).status_code for answer in answers] == [200, 200, 200, 404]
    assert not line._turns
