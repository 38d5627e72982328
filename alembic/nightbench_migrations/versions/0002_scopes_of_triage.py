"""Each decision records the finding that it was made on, and findings that a replay drops keep their address.

Earlier decisions name only a commit and cases. Their findings are taken from the stored reports of the runs that were
there when they were made.
"""

import json
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
import zstandard
from alembic import op

revision = "0002"
down_revision = "0001"

_KEPT = ("id", "kind", "title", "cases", "blame", "change", "first_bad")
_HAVE_LEVELS = ("regression", "accuracy", "metric")
# The least change that counts, for the metrics whose noise a report does not give.
_NOISE = {"accuracy": 2.0, "metric": 0.25, "regression": 0.02}

_triage = sa.table(
    "triage",
    *map(sa.column, ("id", "project_id", "testbed", "kind", "first_bad", "run_id")),
    sa.column("at", sa.DateTime()),
    sa.column("cases", sa.JSON()),
    sa.column("scopes", sa.JSON()),
)
_runs = sa.table(
    "runs",
    *map(sa.column, ("id", "project_id", "history_id", "testbed", "commit", "branch", "sort_key")),
    sa.column("received_at", sa.DateTime()),
)
_judgements = sa.table("judgements", *map(sa.column, ("run_id", "part", "data")))


def upgrade() -> None:
    op.add_column("triage", sa.Column("scopes", sa.JSON(none_as_null=True), nullable=True))
    op.create_table(
        "former_findings",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("testbed", sa.Text(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("finding", sa.JSON(), nullable=False),
        sa.Column("opened_run_id", sa.Integer(), nullable=False),
        sa.Column("opened_at", sa.DateTime(), nullable=False),
        sa.Column("last_run_id", sa.Integer(), nullable=False),
        sa.Column("closed_at", sa.DateTime(), nullable=False),
        sa.Column("first_key", sa.Text(), nullable=False),
        sa.Column("last_key", sa.Text(), nullable=False),
        sa.Column("alongside", sa.JSON(), nullable=False),
        sa.Column("successor", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_former_findings_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_former_findings")),
    )
    op.create_index(op.f("ix_former_findings_project_id_last_key"), "former_findings", ["project_id", "last_key"])
    op.create_index(op.f("ix_former_findings_successor"), "former_findings", ["successor"])

    connection = op.get_bind()
    for decision in connection.execute(sa.select(_triage).where(_triage.c.kind != "missed_night")).all():
        if scopes := list(_scopes(connection, decision)):
            connection.execute(sa.update(_triage).where(_triage.c.id == decision.id).values(scopes=scopes))


def _scopes(connection: sa.Connection, decision: Any) -> Iterator[dict[str, Any]]:
    there = sa.select(_runs).where(
        _runs.c.project_id == decision.project_id,
        _runs.c.testbed == decision.testbed,
        _runs.c.commit == decision.first_bad,
        _runs.c.received_at <= decision.at,
    )
    decided = set(decision.cases)
    for run in connection.execute(there.order_by(_runs.c.id)).all():
        overview = _report(connection, run.id, "overview")
        for finding in [*overview.get("findings", ()), *overview.get("accepted", ())]:
            cases = [case for case in finding["cases"] if case in decided]
            if finding["kind"] == decision.kind and finding["runs"] == 1 and (cases or not decision.cases):
                kept = {name: finding[name] for name in _KEPT} | {"cases": cases}
                if decision.kind in ("failure", "skipped"):
                    kept["message"] = next(iter(finding["evidence"]), "")
                elif decision.kind in _HAVE_LEVELS:
                    kept["levels"] = dict(_levels(_report(connection, run.id, "report"), decision.kind, set(cases)))
                yield {"finding": kept, **_span(connection, run)}


def _span(connection: sa.Connection, run: Any) -> dict[str, Any]:
    span: dict[str, Any] = {"last": {"run_id": run.id, "sort_key": run.sort_key}}
    if run.history_id is not None:
        earlier = sa.select(_runs).where(_runs.c.history_id == run.history_id, _runs.c.sort_key < run.sort_key)
        before = connection.execute(earlier.order_by(_runs.c.sort_key.desc()).limit(1)).first()
        span |= {"branch": run.branch, "after": before and {"run_id": before.id, "sort_key": before.sort_key}}
    return span


def _levels(report: dict[str, Any], kind: str, cases: set[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """A case in which several metrics got worse at once gets no level, since any of them may be the one meant."""
    for case in report["cases"]:
        if case["id"] in cases:
            own = [case] if kind == "regression" and case["verdict"] == "regressed" else []
            further = [{**one, "metric": one["name"]} for one in case["metrics"] if one["verdict"] == "regressed"]
            worse = {one["metric"]: one for one in [*further, *own] if one["base"] is not None}
            if len(worse) == 1:
                [one] = worse.values()
                level = {name: one[name] for name in ("metric", "base", "value", "unit")}
                yield case["id"], level | {"noise": one.get("noise") or _NOISE[kind]}


def _report(connection: sa.Connection, run_id: int, part: str) -> dict[str, Any]:
    query = sa.select(_judgements.c.data).where(_judgements.c.run_id == run_id, _judgements.c.part == part)
    data = connection.scalar(query)
    return json.loads(zstandard.decompress(data)) if data else {}
