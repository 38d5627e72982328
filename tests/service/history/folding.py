"""Holding what a replay has left against a fold of everything."""

from sqlalchemy import select, true

from nightbench_service.db.tables import FindingRow, RunRow
from nightbench_service.history.staleness import mark_stale


def stale_runs(service):
    with service.database.read() as connection:
        return connection.scalars(select(RunRow.id).where(RunRow.stale).order_by(RunRow.id)).all()


def assert_equals_a_full_fold(api, service):
    def shown():
        runs = api.get("/projects/kernels/runs", limit=1000)["items"]
        with service.database.read() as connection:
            findings = connection.execute(select(FindingRow).order_by(FindingRow.id)).all()
        return {run["id"]: (run, api.get(f"/runs/{run['id']}/report")) for run in runs}, findings

    before = shown()
    with service.database.write() as connection:
        mark_stale(connection, true())
    assert before == shown()
