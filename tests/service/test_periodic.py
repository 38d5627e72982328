import threading
from types import SimpleNamespace

from nightbench_service import periodic


def test_rounds_are_rare_until_this_process_writes(monkeypatch):
    clock, rounds = SimpleNamespace(now=100), []
    service = SimpleNamespace(database=SimpleNamespace(written_at=0))

    class Stop(threading.Event):
        def wait(self, seconds):
            clock.now += seconds
            if clock.now == 110:
                service.database.written_at = clock.now
            return clock.now > 120

    monkeypatch.setattr(periodic, "time", SimpleNamespace(monotonic=lambda: clock.now))

    periodic._repeat(service, periodic.PeriodicTask("count", 1, lambda _: rounds.append(clock.now)), Stop())

    assert rounds == [104, 108, *range(110, 116), 119]
