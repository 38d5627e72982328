"""Which runs may speak for a commit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection, select

from nightbench_schemas.report import Report
from nightbench_schemas.signoff import Cell, Evidence, IgnoredRun
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.units import short_hash
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import RunRow
from nightbench_service.errors import InvalidError
from nightbench_service.history.commits import Graph, is_commit
from nightbench_service.history.judgements import load_cases, load_overview
from nightbench_service.history.originals import snapshot_of_run
from nightbench_service.history.runs import runs_of_commit
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service
from nightbench_verdicts.case_list import CaseList

# `cuda` is often the newest version that the driver supports, rather than the one that the code ran with.
_TOOLKIT_KEYS = ("cuda_runtime", "cuda", "rocm")
_KIND_OF_SUITE = {"tests": "test", "benchmarks": "benchmark"}
# Anything shorter could be made to match another tree.
_FULL_HASH = 40


@dataclass
class Tested:
    """A run that counts. Its results are read when they are first needed."""

    connection: Connection
    run: RunRow
    evidence: Evidence

    @cached_property
    def snapshot(self) -> Snapshot:
        return snapshot_of_run(self.connection, self.run.id)

    @cached_property
    def report(self) -> Report:
        """Without its cases."""
        return load_overview(self.connection, self.run.id)

    @cached_property
    def cases(self) -> CaseList:
        return load_cases(self.connection, self.run.id)

    @cached_property
    def experimental(self) -> set[str]:
        return set(self.cases.columns.id[self.cases.columns.experimental])

    def rows(self, suite: str) -> list[int]:
        """The suite's rows among the cases. Unless cases name them, `tests` and `benchmarks` go by kind."""
        cases = self.snapshot.cases
        named = [properties.get("suite") for properties in cases.properties]
        if suite in named:
            return [row for row, name in enumerate(named) if name == suite]
        if suite in _KIND_OF_SUITE:
            return [row for row, kind in enumerate(cases.kind) if kind == _KIND_OF_SUITE[suite]]
        return list(range(len(cases))) if self.run.suites == [suite] and not any(named) else []

    def is_timed(self, suite: str) -> bool:
        return any(self.snapshot.cases.kind[row] == "benchmark" for row in self.rows(suite))


class Results:
    """The runs of a commit and of others with its source tree, sorted into those that count and those that cannot."""

    def __init__(
        self, service: Service, connection: Connection, project: StoredProject, commit: str, tree: str | None = None
    ) -> None:
        known = _tree_of(connection, project, commit)
        if known and tree and known != tree:
            raise InvalidError(
                f"tree: the source tree of commit {short_hash(commit, long=True)} is {known}, not {tree}"
            )
        self.commit, self.tree, self.tree_is_claimed = commit, known or tree, bool(tree and not known)
        self.tested: list[Tested] = []
        """The commit's own runs first, then the newest first."""
        self.ignored: list[IgnoredRun] = []

        own = runs_of_commit(connection, project.id, commit)
        others = select(RunRow).where(RunRow.project_id == project.id, RunRow.tree == self.tree, ~is_commit(commit))
        borrowed = all_rows(connection, others.order_by(RunRow.date.desc(), RunRow.id.desc())) if self.tree else []
        for place, run in enumerate([*own, *borrowed]):
            evidence = Evidence(
                run_id=run.id,
                url=service.links.run(project.name, run.id),
                commit=run.commit,
                testbed=run.testbed,
                toolkit=_toolkit_of(run),
                same_tree=place >= len(own),
            )
            if reason := _disqualification(run, self.tree):
                self.ignored.append(IgnoredRun(**dict(evidence), reason=reason))
            else:
                self.tested.append(Tested(connection, run, evidence))

    def newest(self, cell: Cell) -> Tested | None:
        for tested in self._fitting(cell):
            disturbed = tested.snapshot.meta.disturbed
            if not (disturbed and tested.is_timed(cell.suite)):
                return tested
            ignored = IgnoredRun(**dict(tested.evidence), reason=f"Its timings were disturbed: {disturbed[0]}")
            if ignored not in self.ignored:
                self.ignored.append(ignored)
        return None

    def counterpart(self, cell: Cell) -> Tested | None:
        """The run to compare another commit's cell with: on that toolkit, or else on whichever this commit had."""
        return self.newest(cell) or self.newest(cell.model_copy(update={"toolkit": None}))

    def failed_before(self, cell: Cell) -> Tested | None:
        """Another run of the cell in which a case failed that has passed since."""
        excused = {case.id for case in cell.excused}
        for tested in self._fitting(cell):
            cases = tested.snapshot.cases
            if any(cases.outcome[row] == "failed" and cases.id[row] not in excused for row in tested.rows(cell.suite)):
                return tested
        return None

    def _fitting(self, cell: Cell) -> Iterator[Tested]:
        for tested in self.tested:
            there = tested.run.testbed == cell.testbed and is_toolkit(tested.evidence.toolkit, cell.toolkit)
            if there and tested.rows(cell.suite):
                yield tested


def is_toolkit(version: str | None, declared: str | None) -> bool:
    """Whether a version is the declared one or a refinement of it: "12.8.1" is "12.8" and "12", and is not "1"."""
    if declared is None or version is None:
        return declared is None
    return version.startswith(declared) and not version[len(declared) :][:1].isdigit()


def _toolkit_of(run: RunRow) -> str | None:
    environment = run.summary["environment"]
    return next((str(environment[key]) for key in _TOOLKIT_KEYS if environment.get(key)), None)


def _tree_of(connection: Connection, project: StoredProject, commit: str) -> str | None:
    """From the graph or a branch's run; never from a pull request's, whose uploader may claim any commit and tree."""
    described = Graph(connection, project.id).get(commit)
    clean = [run for run in runs_of_commit(connection, project.id, commit) if not (run.pr or run.invalid or run.dirty)]
    trees = [described.tree if described else None, *(run.tree for run in clean)]
    return next((tree.lower() for tree in trees if tree and len(tree) >= _FULL_HASH), None)


def _disqualification(run: RunRow, tree: str | None) -> str | None:
    if run.pr is not None:
        return f"It is a run of pull request {run.pr}."
    if run.invalid:
        return "It is marked invalid."
    if run.dirty:
        return "Its checkout had uncommitted changes."
    if run.commit is None:
        return "It names no commit."
    if tree and run.tree and not tree.startswith(run.tree.lower()):
        return f"It ran another source tree, {short_hash(run.tree, long=True)}."
    if run.subset:
        return "It ran only part of the suites."
    if incomplete := run.summary["incomplete"]:
        return f"It is incomplete: {incomplete[0]}"
    return None
