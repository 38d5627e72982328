"""Whether a commit may be released, by the matrix that its project declares."""

from itertools import product
from urllib.parse import urlencode

from pydantic import Field
from sqlalchemy import Connection

from nightbench_schemas.base import Model, Sha
from nightbench_schemas.report import Status
from nightbench_schemas.signoff import Cell, Regression, SignOff
from nightbench_schemas.units import plural, short_hash
from nightbench_service.db.rows import not_null
from nightbench_service.errors import about
from nightbench_service.history.commits import expand_sha
from nightbench_service.history.runs import current_project
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service
from nightbench_service.signoff.cells import fill_cell
from nightbench_service.signoff.evidence import Results
from nightbench_service.signoff.regressions import SinceRelease

_Objection = tuple[Status, str]


class Candidate(Model):
    tree: Sha | None = Field(None, min_length=40)
    """The hash of the commit's source tree, for a commit that no upload has described."""
    since: Sha | None = None
    """The commit of the last release, in place of the setting `release.last`."""


def sign_off(service: Service, project: StoredProject, ref: str, candidate: Candidate | None = None) -> SignOff:
    candidate, release = candidate or Candidate(), project.settings.release
    with current_project(service, project) as connection:
        commit, since = _commits(connection, project, ref, candidate)
        results = Results(service, connection, project, commit, candidate.tree)
        last = Results(service, connection, project, since) if since else None
        cells = _matrix(project)
        by_run: dict[int, SinceRelease] = {}
        for cell in cells:
            if tested := results.newest(cell):
                fill_cell(cell, tested, release.expected_skips)
                # Of a run's cells, the one with timings decides which of the last release's runs it is compared with.
                if tested.run.id not in by_run or tested.is_timed(cell.suite):
                    before = last.counterpart(cell) if last else None
                    by_run[tested.run.id] = SinceRelease(service.links, project, tested, before)
        used = list(by_run.values())
        regressions = [found for each in used for found in each.regressions()]
        objections = _objections(cells, regressions, last)
        objections += [("inconclusive", doubt) for each in used for doubt in each.doubts()]
        notes = _notes(results, cells, used, last)

    status: Status = objections[0][0] if objections else "pass"
    sent = {"tree": candidate.tree if results.tree_is_claimed else None, "since": candidate.since}
    query = urlencode({name: value for name, value in sent.items() if value})
    return SignOff(
        project=project.name,
        url=f"{service.links.project(project.name)}/signoff/{results.commit}{query and '?'}{query}",
        commit=results.commit,
        tree=results.tree,
        last_release=last.commit if last else None,
        status=status,
        headline=_headline(results.commit, cells, objections),
        reasons=[reason for _, reason in objections],
        notes=notes,
        cells=cells,
        regressions=sorted(regressions, key=lambda found: (found.accepted, -abs(found.change or 0), found.case)),
        ignored=results.ignored,
    )


def check_candidate(service: Service, project: StoredProject, ref: str, candidate: Candidate) -> None:
    """Refuses the prefixes that `sign_off` would, without its work."""
    with service.database.read() as connection:
        _commits(connection, project, ref, candidate)


def _commits(connection: Connection, project: StoredProject, ref: str, candidate: Candidate) -> tuple[str, str | None]:
    """The candidate, and the last release."""
    with about("commit"):
        commit = _expanded(connection, project, ref)
    with about("since"):
        since = candidate.since or project.settings.release.last
        return commit, _expanded(connection, project, since) if since else None


def _expanded(connection: Connection, project: StoredProject, ref: str) -> str:
    return expand_sha(connection, project.id, ref, pull_requests=False) or ref.lower()


def _matrix(project: StoredProject) -> list[Cell]:
    places = dict.fromkeys(
        place
        for entry in project.settings.release.matrix
        for place in product(entry.testbeds, entry.toolkits or [""], entry.suites)
    )
    return [Cell(testbed=testbed, toolkit=toolkit or None, suite=suite) for testbed, toolkit, suite in places]


def _objections(cells: list[Cell], regressions: list[Regression], last: Results | None) -> list[_Objection]:
    """Failures first."""
    objections: list[_Objection] = []
    for cell in cells:
        if cell.failed:
            objections.append(("fail", f"{cell.label}: {plural(len(cell.failed), 'case')} failed."))
        if cell.unexpected_skips:
            objections.append(("fail", f"{cell.label}: {plural(len(cell.unexpected_skips), 'unexpected skip')}."))
    if standing := {found.case for found in regressions if not found.accepted}:
        since = f" since release {short_hash(last.commit, long=True)}" if last else ""
        objections.append(("fail", f"{plural(len(standing), 'case')} regressed{since}."))
    for cell in cells:
        if cell.status == "not_run":
            objections.append(("inconclusive", f"{cell.label}: {'no case passed' if cell.run else 'not run'}."))
    if not cells:
        objections.append(("inconclusive", "The project's settings declare no `release.matrix`."))
    if last and not last.tested:
        reason = f"The last release, {short_hash(last.commit, long=True)}, has no results that count, to compare with."
        objections.append(("inconclusive", reason))
    return objections


def _notes(results: Results, cells: list[Cell], used: list[SinceRelease], last: Results | None) -> list[str]:
    borrowed = dict.fromkeys(
        short_hash(not_null(each.head.run.commit), long=True) for each in used if each.head.evidence.same_tree
    )
    notes = [f"Results of commit {sha} count, because its source tree is identical." for sha in borrowed]
    if borrowed and results.tree_is_claimed:
        notes.append(
            f"No upload gave this commit's tree:"
            f" that it is {short_hash(str(results.tree), long=True)} is the asker's word."
        )
    if results.tree is None and not results.tested:
        notes.append("This commit's source tree is unknown, so no other commit's results could stand in.")
    if last is None and used:
        notes.append("No last release is named, so every open regression counts.")
    elif last and last.tested:
        new = dict.fromkeys(each.head.run.testbed for each in used if each.last is None)
        notes += [f"The last release did not run on {name}, so every open regression there counts." for name in new]
    for cell in cells:
        if cell.status == "pass" and (earlier := results.failed_before(cell)):
            notes.append(f"{cell.label} passed on a rerun: run {earlier.run.id} of the same source had failures.")
    return [*notes, *(note for each in used for note in each.notes())]


def _headline(commit: str, cells: list[Cell], objections: list[_Objection]) -> str:
    if not objections:
        return (
            f"{short_hash(commit, long=True)} can be released: {len(cells):,} of {plural(len(cells), 'cell')} passed."
        )
    more = f" ({plural(len(objections) - 1, 'more reason')})" if len(objections) > 1 else ""
    return f"{short_hash(commit, long=True)} is not signed off. {objections[0][1].removesuffix('.')}{more}."
