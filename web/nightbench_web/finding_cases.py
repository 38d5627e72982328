"""A finding's cases as its page shows them: on its first run, on the run that closed it, and on the latest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from nightbench_schemas.api import TrackedFinding
from nightbench_schemas.report import CaseReport
from nightbench_service.projects import StoredProject
from nightbench_service.reporting import reports
from nightbench_service.reporting.reports import CaseList
from nightbench_service.reporting.testbeds import HistoryChoice, latest_in_leg
from nightbench_service.service import Service
from nightbench_web.case_table import TablePage

_EXPORTED_AT_ONCE = 2000


@dataclass(frozen=True)
class FindingCase:
    """Each report has the figures of the metric that the finding is about."""

    id: str
    first: CaseReport | None = None
    closing: CaseReport | None = None
    latest: CaseReport | None = None


@dataclass(frozen=True)
class FindingCases:
    """A shift has every case of its run, so only those that are shown become objects."""

    finding: TrackedFinding
    lists: Mapping[str, CaseList] = field(default_factory=dict)
    """By the field of `FindingCase` that each fills."""
    latest_run_id: int | None = None
    subject: str | None = None

    @classmethod
    def load(cls, service: Service, project: StoredProject, finding: TrackedFinding) -> "FindingCases":
        if not finding.cases or finding.opened_run_id is None:
            return cls(finding)
        latest = latest_in_leg(service, project, history_of(finding), finding.opened_run_id)
        runs = {"first": finding.opened_run_id, "latest": latest}
        if finding.state == "recovered" and finding.closed_run_id and finding.closed_run_id != latest:
            runs["closing"] = finding.closed_run_id
        loaded = {run: reports.get_compact(service, project, run) for run in set(runs.values())}
        lists = {name: loaded[run].cases for name, run in runs.items()}
        return cls(finding, lists, latest, loaded[finding.opened_run_id].overview.subject)

    @property
    def ids(self) -> list[str]:
        return self.finding.cases if self.lists else []

    def page(self, number: int) -> TablePage[FindingCase]:
        ids = TablePage.of(self.ids, number)
        return ids.with_rows(self.of(ids.rows))

    def of(self, ids: list[str]) -> list[FindingCase]:
        found: dict[str, dict[str, CaseReport]] = {case: {} for case in ids}
        for name, cases in self.lists.items():
            for case in cases.with_ids(ids):
                found[case.id][name] = self._in_own_metric(case)
        return [FindingCase(case, **found[case]) for case in ids]

    def __iter__(self) -> Iterator[FindingCase]:
        for start in range(0, len(self.ids), _EXPORTED_AT_ONCE):
            yield from self.of(self.ids[start : start + _EXPORTED_AT_ONCE])

    def _in_own_metric(self, case: CaseReport) -> CaseReport:
        level = self.finding.levels.get(case.id)
        if own := level and next((one for one in case.metrics if one.name == level.metric), None):
            return case.model_copy(update={"metric": own.name, **own.model_dump(exclude={"name"})})
        return case


def history_of(finding: TrackedFinding) -> HistoryChoice:
    return HistoryChoice(testbed=finding.testbed, branch=finding.branch)
