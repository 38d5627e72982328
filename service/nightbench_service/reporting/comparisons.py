"""The report between any two commits, branches, pull requests or runs."""

import re
from dataclasses import dataclass

from sqlalchemy import Connection, select

from nightbench_schemas.api import Run
from nightbench_schemas.base import Model, Name
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import RunRow
from nightbench_service.errors import NotFoundError, about
from nightbench_service.findings.investigations import inform_report
from nightbench_service.history.commits import expand_sha
from nightbench_service.history.engine import Engine
from nightbench_service.history.originals import snapshot_of_run
from nightbench_service.history.runs import (
    branches_first,
    current_run,
    describe_run,
    fetch_run,
    refreshed,
    runs_of_commit,
)
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.reports import restate
from nightbench_service.reporting.testbeds import HistoryChoice, latest_runs
from nightbench_service.reporting.turns import turn_for
from nightbench_service.service import Service
from nightbench_verdicts.compact_report import CompactReport
from nightbench_verdicts.compare import across


class TestbedChoice(Model):
    testbed: Name | None = None
    """By default, of the testbeds that both sides ran on, the one with the newest run; two runs come before one."""
    base_testbed: Name | None = None
    """The base's testbed, for a view across two."""


@dataclass(frozen=True)
class Comparison:
    base: Run
    head: Run
    report: CompactReport
    testbeds: list[str]
    """Those on which the sides name two different runs."""


def compare_refs(
    service: Service, project: StoredProject, base_ref: str, head_ref: str, on: TestbedChoice, metric: str | None = None
) -> Comparison:
    base, head, distinct = choose_sides(service, project, base_ref, head_ref, on)
    [head] = refreshed(service, project, [head])
    with turn_for([base, head]), current_run(service, project, base.id) as (connection, base):
        snapshot = snapshot_of_run(connection, head.id)
        if base.testbed == head.testbed:
            compared = Engine(connection, project, head.testbed).compare(base, head, snapshot)
            report = CompactReport(compared.overview, compared.cases)
            inform_report(connection, project.id, report.overview)
        else:
            report = CompactReport.of(across(snapshot_of_run(connection, base.id), snapshot, project.settings.verdicts))
    if base.id == head.id:
        report.overview.headline = (
            f"Both sides are run {head.id}, so it is compared with itself and nothing can differ."
        )
    report = restate(service, project, report, metric, head.id, base.id)
    return Comparison(describe_run(service, project, base), describe_run(service, project, head), report, distinct)


def choose_sides(
    service: Service, project: StoredProject, base_ref: str, head_ref: str, on: TestbedChoice
) -> tuple[RunRow, RunRow, list[str]]:
    """The base, the head, and the testbeds on which they name two different runs."""
    with service.database.read() as connection:
        with about("base"):
            bases = _newest_by_testbed(connection, project, base_ref)
        with about("head"):
            heads = _newest_by_testbed(connection, project, head_ref)
    shared = [testbed for testbed in heads if testbed in bases]
    # Sides that name one run on a testbed have nothing to show there.
    telling = [name for name in shared if heads[name].id != bases.get(on.base_testbed or name, bases[name]).id]
    with about("head"):
        head = _pick(heads, head_ref, on.testbed or next(iter(telling or shared), None))
    with about("base"):
        base = _pick(bases, base_ref, on.base_testbed or (head.testbed if on.testbed or shared else None))
    return base, head, [name for name in shared if heads[name].id != bases[name].id]


def named_run_id(service: Service, project: StoredProject, ref: str, testbed: str | None) -> int:
    with service.database.read() as connection:
        return run_named(connection, project, ref, testbed).id


def run_named(connection: Connection, project: StoredProject, ref: str, testbed: str | None) -> RunRow:
    """The newest run that one side of a comparison names, on this testbed or on any."""
    return _pick(_newest_by_testbed(connection, project, ref), ref, testbed)


def _pick(runs: dict[str, RunRow], ref: str, testbed: str | None) -> RunRow:
    if testbed is None:
        return next(iter(runs.values()))
    if testbed not in runs:
        raise NotFoundError(f"{ref} has no run on {testbed!r}, only on {', '.join(runs)}")
    return runs[testbed]


def _newest_by_testbed(connection: Connection, project: StoredProject, ref: str) -> dict[str, RunRow]:
    newest: dict[str, RunRow] = {}
    for run in _runs_named(connection, project, ref):
        newest.setdefault(run.testbed, run)
    if not newest:
        raise NotFoundError(f"{ref!r} is no branch, commit, run or pull request of {project.name} that has results")
    return newest


def _runs_named(connection: Connection, project: StoredProject, ref: str) -> list[RunRow]:
    """Newest first. A name is a branch, else a commit, a run's id or `#N`; `run:ID` and `pr:N` leave no doubt."""
    if found := re.fullmatch(r"run:([0-9]{1,18})", ref):
        return [fetch_run(connection, int(found[1]), project.id)]
    if found := re.fullmatch(r"pr:([0-9]{1,18})", ref):
        query = select(RunRow).where(RunRow.project_id == project.id, RunRow.pr == min(int(found[1]), MAX_NUMBER))
        return all_rows(connection, query.where(~RunRow.invalid).order_by(RunRow.sort_key.desc()))
    if heads := latest_runs(connection, project, HistoryChoice.model_construct(branch=ref)):
        return heads
    if re.fullmatch(r"#[0-9]{1,18}", ref):
        return _runs_named(connection, project, f"pr:{ref[1:]}")
    # Up to three digits are a run's id rather than the start of a hash, of which git too wants four.
    if re.fullmatch(r"(?![0-9]{1,3}$)[0-9a-fA-F]+", ref) and (sha := expand_sha(connection, project.id, ref)):
        return branches_first([run for run in runs_of_commit(connection, project.id, sha) if not run.invalid])
    return _runs_named(connection, project, f"run:{ref}") if re.fullmatch(r"[0-9]{1,18}", ref) else []
