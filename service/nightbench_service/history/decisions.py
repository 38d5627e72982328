"""Recorded triage, as the verdict engine takes it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from nightbench_schemas.base import Model
from nightbench_schemas.decisions import Decisions
from nightbench_schemas.jobs import MISSED_NIGHT
from nightbench_schemas.report import Finding
from nightbench_service.db.rows import PreparedQuery
from nightbench_service.db.tables import RunRow, TriageRow
from nightbench_verdicts.ancestry import same_commit
from nightbench_verdicts.findings.acceptance import is_accepted


class Place(Model):
    """A run's place in the order. The key stands in for a run that has been deleted."""

    run_id: int
    sort_key: str


class Scope(Model):
    """A finding as it was when somebody decided on it, and the runs that it was open on."""

    finding: Finding
    branch: str | None = None
    """None for a run outside history, such as a pull request's."""
    after: Place | None = None
    """The run before its first."""
    last: Place

    def includes(self, run: RunRow, previous: RunRow | None) -> bool:
        """Whether the same trouble in this run is that finding: a replay can open it on another run than its first.

        So it is on any run of its commit, and on any of its history from the one before it to the last that had it.
        Where that one has left the history, the next takes its place.
        """
        if run.id == self.last.run_id or same_commit(run.commit, self.finding.first_bad.commit):
            return True
        if run.pr is not None or run.branch != self.branch or (self.after and run.sort_key <= self.after.sort_key):
            return False
        return run.sort_key <= self.last.sort_key or bool(previous and previous.sort_key < self.last.sort_key)


def load_scopes(connection: Connection, decisions: Sequence[TriageRow]) -> list[Scope]:
    """The scopes of these decisions, with their runs where they now stand."""
    scopes = [Scope.model_validate(scope) for decision in decisions for scope in decision.scopes or ()]
    if places := [place for scope in scopes for place in (scope.after, scope.last) if place]:
        query = select(RunRow.id, RunRow.sort_key).where(RunRow.id.in_({place.run_id for place in places}))
        keys = dict(connection.execute(query).all())
        for place in places:
            place.sort_key = keys.get(place.run_id, place.sort_key)
    return scopes


_STANDING = PreparedQuery(
    select(TriageRow)
    .where(
        TriageRow.project_id == bindparam("project"),
        TriageRow.action.in_(["accept", "alias"]),
        TriageRow.undone_at.is_(None),
        TriageRow.testbed.is_(None) | (TriageRow.testbed == bindparam("testbed")),
    )
    .order_by(TriageRow.id)
)


class Acceptance(NamedTuple):
    at: datetime
    finding: Finding | None
    """As it then stood, if that is on record."""


class StandingDecisions:
    """The acceptances and aliases that hold on one testbed."""

    def __init__(self, connection: Connection, project_id: int, testbed: str) -> None:
        rows = _STANDING.all(connection, project=project_id, testbed=testbed)
        accepts = [row for row in rows if row.action == "accept" and row.kind != MISSED_NIGHT]
        self._aliases = {row.cases[1]: row.cases[0] for row in rows if row.action == "alias"}
        self._scopes = load_scopes(connection, accepts)
        self._made_at = [row.at for row in accepts for _ in row.scopes or ()]
        self._unscoped = [row for row in accepts if not row.scopes]

    def for_run(self, run: RunRow, previous: RunRow | None = None) -> Decisions:
        """An acceptance whose finding is not on record covers the runs that were there when it was made."""
        earlier = [row for row in self._unscoped if run.received_at <= row.at]
        return Decisions(
            accepted=frozenset((case, row.first_bad) for row in earlier for case in row.cases or [""]),
            aliases=self._aliases,
            findings=tuple(scope.finding for scope in self._scopes if scope.includes(run, previous)),
        )

    def acceptances_of(self, finding: Finding, run: RunRow, previous: RunRow | None) -> list[Acceptance]:
        """Those that cover any case of a finding that this run closed as accepted."""

        def covers(**given: Any) -> bool:
            decisions = Decisions(aliases=self._aliases, **given)
            return any(is_accepted(decisions, finding, case) for case in finding.cases or [""])

        return [
            Acceptance(row.at, None)
            for row in self._unscoped
            if covers(accepted=frozenset((case, row.first_bad) for case in row.cases or [""]))
        ] + [
            Acceptance(at, scope.finding)
            for scope, at in zip(self._scopes, self._made_at, strict=True)
            if scope.includes(run, previous) and (scope.finding.id == finding.id or covers(findings=(scope.finding,)))
        ]

    def for_commit(self, commit: str | None) -> Decisions:
        findings = (scope.finding for scope in self._scopes if same_commit(commit, scope.finding.first_bad.commit))
        return Decisions(aliases=self._aliases, findings=tuple(findings))
