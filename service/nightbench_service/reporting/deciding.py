"""Which of a commit's runs decide its status. A later run replaces an earlier one only as far as it repeats it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from nightbench_schemas.api import Run
from nightbench_schemas.legs import leg_differences, leg_name
from nightbench_schemas.report import Finding, Report, Status
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import RunRow
from nightbench_service.history.baselines import setup_of_run
from nightbench_service.history.judgements import load_overview, load_points
from nightbench_service.history.runs import current_project, describe_run, refreshed
from nightbench_service.history.series import RunPoints
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service
from nightbench_verdicts.absences import VANISHED_SHARE
from nightbench_verdicts.ancestry import same_commit
from nightbench_verdicts.baselines import LEG_MEMORY

WORST_FIRST: tuple[Status, ...] = ("fail", "inconclusive", "pass")
_MOST_RUNS = 200


@dataclass
class Deciding:
    runs: list[RunRow] = field(default_factory=list)
    objections: list[tuple[Status, str]] = field(default_factory=list)


def decide(connection: Connection, runs: list[RunRow]) -> Deciding:
    """What one commit's runs on one testbed come to. They must be up to date, and the newest first."""
    found = Deciding()
    runs = runs[:_MOST_RUNS]
    setups = {run.id: setup_of_run(run) for run in runs}
    for place, run in enumerate(runs):
        # A commit that is measured every night goes through many environments, and their passes say nothing new.
        if run.status == "pass" and place >= LEG_MEMORY:
            continue
        reruns = [later for later in runs[:place] if not leg_differences(setups[run.id], setups[later.id])]
        if reruns and run.status == "pass":
            continue
        report = load_overview(connection, run.id) if place and run.status != "pass" else None
        if report and report.unmeasured_merge_base and all(one.kind == "regression" for one in _held(report)):
            # An A/B settles whose slowdown it is, on whichever machine it is made.
            reruns += [later for later in runs[:place] if _is_ab(connection, later)]
        if report and reruns and _is_repeated(connection, run, report, reruns):
            found.objections += _left_open(connection, run, report, reruns[0])
            continue
        found.runs.append(run)
        if run.status != "pass":
            leg = [] if reruns else leg_differences(setups[run.id], setups[runs[0].id])
            which = leg_name(setups[run.id], leg)
            which = f" ({which or 'not cleared by a later run'})" if place else ""
            found.objections.append((run.status, f"{run.testbed}{which}: {run.headline}"))
    found.objections = list(dict.fromkeys(found.objections))
    return found


def pull_request_results(service: Service, project: StoredProject, pr: int) -> list[Run]:
    """For each testbed, the worst run that decides its newest commit. The pull request's newest commit comes first."""
    query = select(RunRow).where(RunRow.project_id == project.id, RunRow.pr == pr, ~RunRow.invalid)
    with current_project(service, project) as connection:
        runs = all_rows(connection, query.order_by(RunRow.sort_key.desc()).limit(_MOST_RUNS))
    results = []
    for testbed in dict.fromkeys(run.testbed for run in runs):
        newest, *earlier = (run for run in runs if run.testbed == testbed)
        of_commit = refreshed(service, project, [newest, *(r for r in earlier if same_commit(r.commit, newest.commit))])
        with service.database.read() as connection:
            results.append(min(decide(connection, of_commit).runs, key=lambda run: WORST_FIRST.index(run.status)))
    results.sort(key=lambda run: (run.commit != runs[0].commit, WORST_FIRST.index(run.status), run.testbed))
    return [describe_run(service, project, run) for run in results]


def _held(report: Report) -> list[Finding]:
    """The findings that keep a run from passing."""
    return [finding for finding in report.findings if finding.gating or finding.doubted]


def _is_ab(connection: Connection, run: RunRow) -> bool:
    return run.baseline_id is None and load_overview(connection, run.id).baseline is not None


def _is_repeated(connection: Connection, run: RunRow, report: Report, reruns: list[RunRow]) -> bool:
    """Whether what kept a run from passing has been measured again. In a history, the findings themselves tell."""
    if report.leaps:
        # The rerun has this one for its last reading, and so passes whatever it reads.
        then, *since = load_points(connection, [one.id for one in (run, *reruns)])
        if run.history_id and not all(_is_back(then, since, case) for case in report.leaps):
            return False
    if not (held := _held(report)):
        return run.subset or not all(later.subset for later in reruns)
    if run.history_id and run.history_id == reruns[0].history_id:
        return True
    points = load_points(connection, [later.id for later in reruns])
    return all(_has_result(points, case) for finding in held for case in finding.cases)


def _has_result(runs: Iterable[RunPoints], case: str) -> bool:
    points = filter(None, (run.point(case) for run in runs))
    return any(point["outcome"] in ("passed", "failed") and point["verdict"] != "missing" for point in points)


def _is_back(then: RunPoints, since: Iterable[RunPoints], case: str) -> bool:
    """Whether the newest reading of a case that leapt is under half of that one."""
    values = [point["value"] for run in (then, *since) if (point := run.point(case)) and "value" in point]
    return len(values) > 1 and values[1] < values[0] / 2


def _left_open(connection: Connection, run: RunRow, report: Report, rerun: RunRow) -> list[tuple[Status, str]]:
    """What an earlier run of the commit found and still holds. A change is news once, so a rerun alone would pass."""
    if run.history_id is None or not (opened := [one for one in report.findings if one.gating or one.runs == 1]):
        return []
    still_open = {finding.id: finding for finding in load_overview(connection, rerun.id).findings}
    [points] = load_points(connection, [rerun.id])
    objections: list[tuple[Status, str]] = []
    for finding in opened:
        later = still_open.get(finding.id)
        if later and (finding.gating or _withholds_pass(report, finding, later)):
            status: Status = "fail" if finding.gating else "inconclusive"
            objections.append((status, f"{run.testbed}: still there after a rerun: {later.title}"))
        elif finding.gating and finding.kind == "failure" and any(_flaked(points, case) for case in finding.cases):
            objections.append(("inconclusive", f"{run.testbed}: it passed once, and fails again: {finding.title}"))
    return objections


def _withholds_pass(report: Report, finding: Finding, later: Finding) -> bool:
    """Whether a finding that fails no run kept its first from passing, and would as it `later` stands."""
    if finding.kind == "shift":
        return finding.blame == "unattributed" and (finding.change or 0) > 0
    if finding.kind != "missing" or finding.blame == "rival":
        return False
    if finding.message:
        return f"{finding.title}." in report.reasons
    return not later.dormant and len(later.cases) > VANISHED_SHARE * sum(report.verdict_counts.values())


def _flaked(run: RunPoints, case: str) -> bool:
    """Whether the case failed in a run where that counts as flaky."""
    point = run.point(case)
    return point is not None and (point["outcome"], point["verdict"]) == ("failed", "flaky")
