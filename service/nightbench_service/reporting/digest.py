"""What happened on a branch in a window of time."""

from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from sqlalchemy import Connection, func, select

from nightbench_schemas.api import EnvironmentDifference, TrackedFinding
from nightbench_schemas.digest import Digest, MissedNight, TestbedDigest
from nightbench_schemas.summary import Counts
from nightbench_schemas.units import plural
from nightbench_service.db.rows import all_rows, first_row
from nightbench_service.db.tables import FindingRow, HistoryRow, RunRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import InvalidError
from nightbench_service.findings.tracking import describe_findings, read_findings, select_findings
from nightbench_service.history.baselines import latest_run
from nightbench_service.history.runs import current_project, describe_run
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.legs import describe_legs, in_leg_of, leg_runs
from nightbench_service.reporting.missed_nights import unreported_nights
from nightbench_service.reporting.scorecards import speed_between
from nightbench_service.service import Service

DAY = timedelta(days=1)
FEED_DAYS = 14
_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)


def make_digest(
    service: Service,
    project: StoredProject,
    since: datetime | None = None,
    until: datetime | None = None,
    branch: str | None = None,
) -> Digest:
    """The runs dated from `since` up to, but without, `until`: by default, the default branch's last day."""
    rolling = until is None
    until = _checked("until", until or now())
    since = _checked("since", since) if since else until - DAY
    if since >= until:
        raise InvalidError("since: it must be earlier than `until`, which is now unless it is given")
    query = urlencode({"since": since.isoformat(), "until": until.isoformat()} | ({"branch": branch} if branch else {}))
    branch = branch or project.settings.default_branch
    missed = unreported_nights(service, project, branch, since, until, rolling=rolling)
    with current_project(service, project) as connection:
        histories = all_rows(
            connection, select(HistoryRow).where(HistoryRow.project_id == project.id, HistoryRow.branch == branch)
        )
        parts = {row.testbed: _Window(service, connection, project, row, since, until).digest() for row in histories}
    testbeds = [_with_missed(parts.get(name), name, missed.get(name, [])) for name in sorted({*parts, *missed})]
    testbeds = [part for part in testbeds if part.runs or part.missed or part.opened or part.closed]
    return Digest(
        project=project.name,
        branch=branch,
        url=f"{service.links.project(project.name)}/digest?{query}",
        since=since,
        until=until,
        headline=_headline(testbeds),
        testbeds=testbeds,
    )


def daily_digests(service: Service, project: StoredProject, until: datetime | None, branch: str | None) -> list[Digest]:
    """A digest for each of the last days in UTC that had any news, the latest first. Today's grows until midnight."""
    last = _checked("until", until or now()) - timedelta.resolution
    midnight = last.replace(hour=0, minute=0, second=0, microsecond=0)
    starts = [start for back in range(FEED_DAYS) if (start := midnight - back * DAY) >= _EARLIEST]
    return [
        digest for start in starts if (digest := make_digest(service, project, start, start + DAY, branch)).testbeds
    ]


class _Window:
    """One history between two moments."""

    def __init__(
        self,
        service: Service,
        connection: Connection,
        project: StoredProject,
        history: HistoryRow,
        since: datetime,
        until: datetime,
    ) -> None:
        self._service, self._connection, self._project, self._history = service, connection, project, history
        self._since, self._until = since, until

    def digest(self) -> TestbedDigest:
        connection, history = self._connection, self._history
        within = (RunRow.history_id == history.id, RunRow.date >= self._since, RunRow.date < self._until)
        part = TestbedDigest(testbed=history.testbed)
        part.runs = connection.scalar(select(func.count()).where(*within)) or 0
        before = latest_run(connection, history.id, RunRow.date < self._since)
        if latest := latest_run(connection, history.id, *within) if part.runs else None:
            every = leg_runs(connection, [latest.id]).get(latest.id, [])
            if len(legs := [run for run in every if self._since <= run.date < self._until]) > 1:
                latest, part.legs = legs[0], describe_legs(self._service, self._project, legs)
            before = before and in_leg_of(connection, latest, before)
            part.latest = describe_run(self._service, self._project, latest)
        if before:
            part.before = describe_run(self._service, self._project, before)
        if part.latest and part.before:
            part.tests_change = _less(part.latest.tests, part.before.tests)
            part.benchmarks_change = _less(part.latest.benchmarks, part.before.benchmarks)
        if latest and (base := before or self._first_run()) and base.sort_key < latest.sort_key:
            part.speed, part.improvements = speed_between(connection, base, latest)
        changed = select(RunRow).where(*within, RunRow.environment_changes.is_not(None)).order_by(RunRow.sort_key)
        part.environment_changes = [
            EnvironmentDifference(
                run_id=run.id, testbed=run.testbed, commit=run.commit, date=run.date, changes=run.environment_changes
            )
            for run in all_rows(connection, changed)
        ]
        for finding in self._findings():
            closed = finding.closed_at is not None and finding.closed_at < self._until
            if finding.opened_at >= self._since and not finding.inherited:
                part.opened.append(finding)
            elif not closed:
                part.still_open += 1
                part.worst_open = part.worst_open or finding
            if closed:
                part.closed.append(finding)
        return part

    def _first_run(self) -> RunRow | None:
        query = select(RunRow).where(RunRow.history_id == self._history.id).order_by(RunRow.sort_key)
        return first_row(self._connection, query.limit(1))

    def _findings(self) -> list[TrackedFinding]:
        """Those that were open at some time in the window."""
        query = select_findings(self._project).where(
            FindingRow.history_id == self._history.id,
            FindingRow.opened_at < self._until,
            (FindingRow.state == "open") | (FindingRow.closed_at >= self._since),
        )
        rows = read_findings(self._connection, query.order_by(FindingRow.last_number.desc(), FindingRow.rank))
        return describe_findings(self._service, self._connection, self._project, rows)


def _checked(name: str, moment: datetime) -> datetime:
    if not _EARLIEST <= moment < _LATEST:
        raise InvalidError(f"{name}: it must lie between the years {_EARLIEST.year} and {_LATEST.year}")
    return moment.astimezone(UTC)


def _with_missed(part: TestbedDigest | None, testbed: str, missed: list[MissedNight]) -> TestbedDigest:
    return (part or TestbedDigest(testbed=testbed)).model_copy(update={"missed": missed})


def _less(counts: Counts, earlier: Counts) -> Counts:
    return Counts(**{name: count - getattr(earlier, name) for name, count in counts})


def _headline(testbeds: list[TestbedDigest]) -> str:
    runs = sum(part.runs for part in testbeds)
    opened, closed = sum(len(part.opened) for part in testbeds), sum(len(part.closed) for part in testbeds)
    missed = sum(len(part.missed) for part in testbeds)
    facts = [
        plural(runs, "run") if runs else "No runs",
        plural(opened, "new finding") if opened else "no new findings" if runs else "",
        f"{closed:,} closed" if closed else "",
        f"{plural(missed, 'night')} did not report" if missed else "",
    ]
    return f"{', '.join(filter(None, facts))}."
