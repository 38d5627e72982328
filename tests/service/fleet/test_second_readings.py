"""A watched case is decided by a second run of a pull request's head, or by a worker."""

from sqlalchemy import select

from nightbench_service.db.tables import OutboxRow
from tests.service.fleet.test_investigations import GEMM, work
from tests.service.fleet.world import World, line
from tests.support.fleet import investigate
from tests.support.nights import OPS, commit, night, sha
from tests.support.servers import sqlite_only


def spiky_nights(api):
    """Nights up to commit 0, on which other ops read slow once each."""
    spikes = dict(zip((-7, -5, -3, -1), [op for op in OPS if op != "gemm"] * 4, strict=False))
    for number in range(-14, 1):
        api.upload(night(number, slow={spikes[number]: 1.4} if number in spikes else None))


@sqlite_only
def test_a_second_run_of_the_head_decides_and_pages_show_why(api):
    spiky_nights(api)
    for pr, second, status in ((1, {"gemm": 1.2}, "fail"), (2, None, "pass")):
        head = {"pr": pr, "commit": sha(90 + pr), "commits": [commit(90 + pr, 0)]}
        first = api.upload(night(10 * pr, slow={"gemm": 1.2}, **head))
        assert api.get(f"/runs/{first}/report")["status"] == "inconclusive"
        report = api.get(f"/runs/{api.upload(night(10 * pr + 1, slow=second, **head))}/report")
        assert report["status"] == status, report["reasons"]
        assert api.get(f"/projects/kernels/commits/{sha(90 + pr)}/gate")["status"] == status
    assert "Watched cases" in api.http.get(f"/kernels/runs/{first}").text
    assert "Is watched" in api.http.get("/kernels/health").text


@sqlite_only
def test_a_worker_confirms_a_watched_case(fleet, service):
    fleet.announce()
    world = World(line(16), {GEMM: {11: 1.3}}, [8])
    spiky_nights(fleet.api)
    with service.database.write() as connection:
        connection.execute(OutboxRow.__table__.delete())
    run = fleet.api.upload(night(16, slow={"gemm": 1.3}, commits=world.commits))
    (watched,) = fleet.api.get(f"/runs/{run}/report")["watched"]
    investigate(service)
    work(fleet, world)
    report = fleet.api.get(f"/runs/{run}/report")
    (finding,) = report["findings"]
    assert (report["status"], finding["id"], finding["blame"]) == ("fail", watched["id"], "kernel")
    assert finding["suspects"] == [sha(11)]
    with service.database.read() as connection:
        assert "finding_investigated" in connection.scalars(select(OutboxRow.topic)).all()
