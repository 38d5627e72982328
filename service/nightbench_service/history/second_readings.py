"""Other measurements of a run's commit, which decide the cases that its one reading leaves watched."""

from typing import Any

from sqlalchemy import Connection, bindparam, select

from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import InvestigationRow, RunRow
from nightbench_service.history.ab_runs import stored_ab

_ACCOUNTS = select(InvestigationRow.account).where(
    InvestigationRow.project_id == bindparam("project"),
    InvestigationRow.first_bad == bindparam("commit"),
    InvestigationRow.run_id == bindparam("run"),
    InvestigationRow.kind == "regression",
)


def confirmed_cases(connection: Connection, run: RunRow) -> set[str]:
    """The cases whose slowdown on this run a worker has pinned or is bisecting."""
    accounts = connection.scalars(_ACCOUNTS, {"project": run.project_id, "commit": run.commit, "run": run.id})
    return {case for account in accounts for case in confirmed_by(account)}


def confirmed_by(account: dict[str, Any]) -> set[str]:
    """The cases that an investigation's account has measured as slower."""
    return {case for culprit in account.get("culprits", ()) for case in culprit["cases"]}


def earlier_run(connection: Connection, run: RunRow) -> RunRow | None:
    """The run of a pull request's head that came before this one."""
    if not run.pr or not run.commit or run.dirty:
        return None
    query = select(RunRow).where(
        RunRow.project_id == run.project_id,
        RunRow.pr == run.pr,
        RunRow.testbed == run.testbed,
        RunRow.commit == run.commit,
        RunRow.id < run.id,
        ~RunRow.invalid,
    )
    runs = all_rows(connection, query.order_by(RunRow.id.desc()))
    return next((one for one in runs if not one.dirty and not stored_ab(connection, one.id)), None)
