"""What a candidate has lost since the last release: speed, or cases."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property

from sqlalchemy import select

from nightbench_schemas.report import CaseReport, Finding, Level
from nightbench_schemas.signoff import Regression
from nightbench_schemas.units import plural
from nightbench_service.db.tables import RunRow
from nightbench_service.history.commits import is_commit
from nightbench_service.history.decisions import Scope, load_scopes
from nightbench_service.history.engine import Engine
from nightbench_service.links import Links
from nightbench_service.projects import StoredProject
from nightbench_service.signoff.cells import acceptances
from nightbench_service.signoff.evidence import Tested
from nightbench_verdicts.compact_report import CompactReport
from nightbench_verdicts.findings.acceptance import SHIFT_TOLERANCE, is_within


class SinceRelease:
    """One run of the candidate against the last release's on that testbed, if it has one."""

    def __init__(self, links: Links, project: StoredProject, head: Tested, last: Tested | None) -> None:
        self._links, self._project = links, project
        self.head, self.last = head, last

    def regressions(self) -> list[Regression]:
        """Those that a direct comparison shows, and those that the nights between found and that are still open.

        Neither is enough alone: a new machine or timer between two releases blinds the comparison, and a candidate on
        a branch of its own may have no nights.
        """
        head = self.head
        listed = head.cases.with_ids(case for finding in self._opened("regression") for case in finding.cases)
        cases = {case.id: case for case in listed if case.value is not None and not case.experimental}
        found: dict[str, Regression] = {}
        for finding in self._opened("regression"):
            for place, case in enumerate(map(cases.get, finding.cases)):
                if case:
                    # After its first night a case's base is the slow level. A finding has the change of its worst.
                    older = {"base": None, "change": None if place else finding.change}
                    found[case.id] = self._described(case, head.evidence.url, {} if finding.runs == 1 else older)
        if self.last and (comparison := self._comparison):
            url = self._links.comparison(self._project.name, f"run:{self.last.run.id}", f"run:{head.run.id}")
            steps = self._accepted("regression")
            for case in comparison.cases.take(comparison.cases.columns.verdict == "regressed"):
                if not case.experimental:
                    accepted = case.id not in found and _is_explained(case, steps)
                    found[case.id] = self._described(case, url, {"accepted": accepted})
        return list(found.values())

    def doubts(self) -> Iterator[str]:
        """What is neither a failure nor good enough, until somebody accepts its finding."""
        head = self.head
        listed = {case for finding in self._opened("missing") for case in finding.cases}
        if gone := listed - head.experimental - set(head.snapshot.cases.id):
            yield f"{head.run.testbed}: {plural(len(gone), 'case')} vanished; accept that finding if it is intended."
        shift = self._shift
        if shift and shift.blame == "unattributed" and (shift.change or 0) > self._accepted_shift():
            yield f"{head.run.testbed}: nothing explains why it is slower than the last release. {shift.title}."

    def notes(self) -> Iterator[str]:
        if shift := self._shift:
            yield f"{self.head.run.testbed}: a small regression could hide in this. {shift.title}."

    @cached_property
    def _comparison(self) -> CompactReport | None:
        head, last = self.head, self.last
        if last is None or last.run.id == head.run.id:
            return None
        return Engine(head.connection, self._project, head.run.testbed).compare(last.run, head.run, head.snapshot)

    @property
    def _shift(self) -> Finding | None:
        findings = self._comparison.overview.findings if self._comparison else []
        return next((finding for finding in findings if finding.kind == "shift" and not finding.inherited), None)

    def _opened(self, kind: str) -> list[Finding]:
        shipped = {finding.id for finding in self.last.report.findings} if self.last else set()
        return [finding for finding in self.head.report.findings if finding.kind == kind and finding.id not in shipped]

    def _accepted(self, kind: str) -> list[Finding]:
        """The accepted findings that came after the last release, up to the candidate."""
        connection = self.head.connection
        scopes = load_scopes(connection, acceptances(connection, self.head.run, kind))
        return [scope.finding for scope in scopes if self._came_between(scope)]

    def _came_between(self, scope: Scope) -> bool:
        if self.last is None:
            return False
        release, head, first_bad = self.last.run, self.head.run, scope.finding.first_bad.commit
        if first_bad is None:
            return bool(scope.after and release.sort_key <= scope.after.sort_key < head.sort_key)
        between = select(RunRow.id).where(
            RunRow.project_id == release.project_id,
            RunRow.pr.is_(None),
            RunRow.sort_key > release.sort_key,
            RunRow.sort_key <= head.sort_key,
            RunRow.commit != release.commit,
        )
        return self.head.connection.scalar(between.where(is_commit(first_bad)).limit(1)) is not None

    def _accepted_shift(self) -> float:
        """How much slower the accepted shifts together have made the suite."""
        steps = {finding.id: 1 + max(finding.change or 0, 0) for finding in self._accepted("shift")}
        return math.prod(steps.values()) * (1 + SHIFT_TOLERANCE) - 1 if steps else 0

    def _described(self, case: CaseReport, url: str, values: Mapping[str, object]) -> Regression:
        readings = case.model_dump(include={"base", "value", "unit", "change"})
        place = {"testbed": self.head.run.testbed, "toolkit": self.head.evidence.toolkit}
        return Regression.model_validate({"case": case.id, "url": url, **place, **readings, **values})


def _is_explained(case: CaseReport, accepted: list[Finding]) -> bool:
    """Whether the case's accepted steps together make up all that it has lost since the release."""
    levels = [(one.first_bad, level) for one in accepted if (level := one.levels.get(case.id)) and level.base > 0]
    # A step that was accepted on a pull request and again on its branch is one step.
    steps = {first.commit or (first.date, first.number): level for first, level in levels}.values()
    if not steps or case.base is None or case.value is None:
        return False
    lost = Level(metric=case.metric or "", base=case.base, value=case.value, unit=case.unit or "")
    allowed = case.base * math.prod(step.value / step.base for step in steps if step.unit == lost.unit)
    noise = max(case.noise or 0, *(step.noise for step in steps))
    return allowed != case.base and is_within(lost.model_copy(update={"value": allowed, "noise": noise}), lost)
