"""The run that a page is about: the latest of a history, unless the address names another."""

from dataclasses import dataclass

from nightbench_schemas.api import Run
from nightbench_schemas.report import Report
from nightbench_service.errors import about
from nightbench_service.history.runs import current_run, describe_run
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.reports import CaseList, get_compact
from nightbench_service.reporting.testbeds import History, HistoryChoice, list_histories, no_runs, require_known
from nightbench_service.service import Service


def all_histories(service: Service, project: StoredProject) -> list[History]:
    """The project's histories: the default branch's first, then by number of runs, which keeps the order stable."""
    testbeds = list_histories(service, project, HistoryChoice())
    return sorted(testbeds, key=lambda one: (one.branch != project.settings.default_branch, -one.runs, one.name))


def matching_histories(testbeds: list[History], where: HistoryChoice) -> list[History]:
    """The histories that match `where`, limited to the branch of the first match."""
    fitting = [one for one in testbeds if where.branch in (None, one.branch) and where.testbed in (None, one.name)]
    return [testbed for testbed in fitting if testbed.branch == fitting[0].branch]


@dataclass(frozen=True)
class LatestRun:
    run: Run | None
    report: Report
    """Without its cases; empty when there is no run."""
    cases: CaseList
    testbeds: list[History]
    """All on the run's branch."""

    @classmethod
    def of(cls, service: Service, project: StoredProject, where: HistoryChoice) -> "LatestRun":
        testbeds = all_histories(service, project)
        if not (fitting := matching_histories(testbeds, where)):
            if where.testbed or where.branch:
                require_known(service, project, where.testbed, where.branch)
                raise no_runs(project, where)
            return cls(None, Report(status="inconclusive"), CaseList(), [])
        run = fitting[0].latest
        siblings = [testbed for testbed in testbeds if testbed.branch == run.branch]
        report = get_compact(service, project, run.id)
        return cls(run, report.overview, report.cases, siblings)

    @classmethod
    def or_earlier(
        cls, service: Service, project: StoredProject, where: HistoryChoice, run_id: int | None
    ) -> "LatestRun":
        """The run with this id in place of the latest, if one is given."""
        if run_id is None:
            return cls.of(service, project, where)
        with about("run"), current_run(service, project, run_id) as (_, row):
            run = describe_run(service, project, row)
        report = get_compact(service, project, run_id)
        siblings = [one for one in all_histories(service, project) if one.branch == run.branch and not run.pr]
        return cls(run, report.overview, report.cases, siblings)

    @property
    def newest(self) -> Run | None:
        """The latest run of the history that `run` is in; None for a pull request's."""
        return next((one.latest for one in self.testbeds if self.run and one.name == self.run.testbed), None)

    @property
    def run_id(self) -> int | None:
        return self.run.id if self.run else None
