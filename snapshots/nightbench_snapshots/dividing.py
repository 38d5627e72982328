"""Divides files that hold several runs: a `data.js`, or a table of several cards, commits or dates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from nightbench_schemas.limits import Limits
from nightbench_schemas.meta import RunFields
from nightbench_snapshots.files import SnapshotFile, unpack
from nightbench_snapshots.formats.measurements import Origin
from nightbench_snapshots.mapping_file import is_mapping_file, mapping_file
from nightbench_snapshots.parsing.text import one_line
from nightbench_snapshots.producers import Measured, Producers, head_of

_NIGHT_APART = timedelta(hours=3)
"""A run may go on past midnight, so another day begins another run only after such a pause."""
_RERUN_APART = timedelta(minutes=10)
"""A case that comes again sooner than this is a repetition within its run."""


@dataclass(frozen=True)
class DividedRun:
    files: list[SnapshotFile]
    card: str
    """The testbed or the card that the files name, if any."""
    commit: str
    date: datetime | None
    fields: RunFields
    """What its part of a file cannot say."""


@dataclass
class Division:
    runs: list[DividedRun] = field(default_factory=list)
    """Oldest first. There is none if no file is a table or a list of measurements."""
    notes: list[str] = field(default_factory=list)
    """What was left out of every run."""


@dataclass
class _Row:
    file: str
    index: int
    origin: Origin
    keys: set[tuple[str, str, str]]


def divide(sent: Sequence[SnapshotFile], limits: Limits) -> Division:
    """Files of one run stay as they are. Otherwise each run gets its own rows, so a file that grows adds only runs."""
    files = unpack(sent, limits)
    producers = Producers(files, limits)
    measured: dict[str, Measured] = {}
    companions, others = [], []
    for file in files:
        if producers.is_companion(file.name, head := head_of(file)):
            companions.append(file)
        elif found := producers.read(file, head):
            measured[file.name] = found
        else:
            others.append(file.name)
    places = [list(_sessions(rows)) for rows in _by_place(_rows(measured))]
    if sum(map(len, places)) <= 1:
        return Division([_run(list(sent), rows, subset=False) for sessions in places for rows in sessions])
    companions = [file for file in companions if not is_mapping_file(file.name)]
    if producers.mappings:
        # The parts are written with decimal points.
        companions.append(mapping_file([each.model_copy(update={"decimal": None}) for each in producers.mappings]))
    accumulates = any(found.accumulates for found in measured.values())
    runs = [
        _run([*_parts(measured, rows), *companions], rows, subset=accumulates and len(sessions) > 1)
        for sessions in places
        for rows in sessions
    ]
    notes = [note for found in measured.values() for note in (*found.incomplete, *found.warnings)]
    notes += [f"{name} belongs to none of the runs beside it, so it is left out." for name in others]
    return Division(sorted(runs, key=lambda run: run.date or datetime.max.replace(tzinfo=UTC)), notes)


def _rows(measured: dict[str, Measured]) -> list[_Row]:
    rows: dict[tuple[str, int], _Row] = {}
    for name, found in measured.items():
        for each in found.measurements:
            rows.setdefault((name, each.row), _Row(name, each.row, each.origin, set())).keys.add(each.key)
    return list(rows.values())


def _by_place(rows: Sequence[_Row]) -> list[list[_Row]]:
    """The rows of each card and commit. Where only one is named, a row that names none is of that one."""
    keys = [key for key in ("gpu", "testbed", "commit") if len({getattr(row.origin, key) for row in rows} - {""}) > 1]
    groups: dict[tuple[str, ...], list[_Row]] = {}
    for row in rows:
        groups.setdefault(tuple(getattr(row.origin, key) for key in keys), []).append(row)
    return list(groups.values())


def _sessions(rows: Sequence[_Row]) -> Iterator[list[_Row]]:
    """The rows of each run, told apart by their dates. Those without one go with the last."""
    dated = sorted(((row.origin.date, row) for row in rows if row.origin.date), key=lambda pair: pair[0])
    session: list[_Row] = []
    seen: dict[tuple[str, str, str], datetime] = {}
    for (previous, _), (date, row) in zip([*dated[:1], *dated], dated, strict=False):
        another_day = date.date() != previous.date() and date - previous > _NIGHT_APART
        if another_day or any(date - seen.get(key, date) >= _RERUN_APART for key in row.keys):
            yield session
            session, seen = [], {}
        session.append(row)
        seen |= dict.fromkeys(row.keys, date)
    yield [*session, *(row for row in rows if not row.origin.date)]


def _parts(measured: dict[str, Measured], rows: Sequence[_Row]) -> Iterator[SnapshotFile]:
    for name in dict.fromkeys(row.file for row in rows):
        yield SnapshotFile(name, measured[name].extract(sorted(row.index for row in rows if row.file == name)))


def _run(files: list[SnapshotFile], rows: Sequence[_Row], *, subset: bool) -> DividedRun:
    testbed, gpu, commit = (max(getattr(row.origin, key) for row in rows) for key in ("testbed", "gpu", "commit"))
    date = max((row.origin.date for row in rows if row.origin.date), default=None)
    fields = RunFields(testbed=one_line(testbed)[:200] or None, subset=subset or None)
    return DividedRun(files, testbed or gpu, commit, date, fields)
