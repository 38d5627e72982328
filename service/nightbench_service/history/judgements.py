"""The stored results of judging a run. All of it is a cache that a replay rebuilds."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial

import orjson
import zstandard
from sqlalchemy import Connection, bindparam, delete, insert, select

from nightbench_schemas.report import Report
from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.database import upsert
from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.tables import JudgementRow
from nightbench_service.history.originals import packed_run
from nightbench_service.history.series import RunPoints, encode_series, series_part
from nightbench_snapshots.packed import PACK_VERSION, pack
from nightbench_verdicts.case_list import CaseList
from nightbench_verdicts.columns import among, where
from nightbench_verdicts.compact_report import CompactReport
from nightbench_verdicts.fold import Conclusion
from nightbench_verdicts.reading_table import tabulate
from nightbench_verdicts.state import State

Part = str
"""One of these:

overview     the report without its cases, as JSON
cases        its `CaseList`
holders      JSON that overrides the `finding` of some of those cases, since the one that they name was dropped
readings     its `ReadingTable`
series N     see `series`
state        the engine's state after the run
snapshot N   the packed snapshot of a run that is merged from several uploads
"""

_MERGED = f"snapshot {PACK_VERSION}"
_OVERVIEWS_AT_ONCE = 40
_IS_PART = JudgementRow.run_id == bindparam("run"), JudgementRow.part == bindparam("part")
_ARE_PARTS = JudgementRow.run_id.in_(bindparam("runs")), JudgementRow.part.in_(bindparam("parts"))
_PART = PreparedSelect(select(JudgementRow.data).where(*_IS_PART))
_HAS_PART = PreparedSelect(select(JudgementRow.run_id).where(*_IS_PART))
_PARTS = PreparedSelect(select(JudgementRow.run_id, JudgementRow.part, JudgementRow.data).where(*_ARE_PARTS))
_HAVE_PARTS = select(JudgementRow.run_id).where(*_ARE_PARTS)


def encode_parts(conclusion: Conclusion, *, merged: Snapshot | None) -> dict[Part, bytes]:
    """The parts but for the state, as they are stored. Making them is slow, and needs no transaction.

    `merged` is the run's snapshot if it has several uploads, so that no page has to merge them again.
    """
    compress, table = zstandard.ZstdCompressor(level=1).compress, tabulate(conclusion)
    parts = {
        "overview": compress(CompactReport(conclusion.overview).to_json()),
        "cases": compress(conclusion.cases.to_bytes()),
        "readings": compress(table.to_bytes()),
    }
    parts |= {part: compress(data) for part, data in encode_series(conclusion, table)}
    if merged is not None:
        parts[_MERGED] = compress(pack(merged))
    return parts


def encode_overview(overview: Report, holders: Mapping[str, str | None], earlier: bytes | None) -> dict[Part, bytes]:
    """The parts that change when a report loses findings. `earlier` is the run's `holders`, if it has that part."""
    compress, holders = zstandard.ZstdCompressor(level=1).compress, {**orjson.loads(earlier or b"{}"), **holders}
    return {"overview": compress(CompactReport(overview).to_json()), "holders": compress(orjson.dumps(holders))}


def encode_state(state: State) -> dict[Part, bytes]:
    return {"state": zstandard.compress(state.to_bytes(), 1)}


def store_parts(connection: Connection, run_id: int, parts: Mapping[Part, bytes]) -> None:
    """Replaces the run's parts with those that were encoded."""
    connection.execute(delete(JudgementRow).where(JudgementRow.run_id == run_id))
    rows = [{"run_id": run_id, "part": part, "data": data} for part, data in parts.items()]
    connection.execute(insert(JudgementRow), rows)


def replace_parts(connection: Connection, parts: Mapping[int, Mapping[Part, bytes]]) -> None:
    """Stores some parts of several runs, and leaves their others."""
    rows = [{"run_id": run, "part": part, "data": data} for run, own in parts.items() for part, data in own.items()]
    statement = upsert(connection, JudgementRow)
    if rows:
        changed = {"data": statement.excluded.data}
        connection.execute(statement.on_conflict_do_update(index_elements=["run_id", "part"], set_=changed), rows)


def runs_with_part(connection: Connection, run_ids: Sequence[int], part: Part) -> set[int]:
    return set(connection.scalars(_HAVE_PARTS, {"runs": run_ids, "parts": [part]}))


def has_part(connection: Connection, run_id: int, part: Part) -> bool:
    return _HAS_PART.first(connection, run=run_id, part=part) is not None


def load_part(connection: Connection, run_id: int, part: Part) -> bytes:
    [(data,)] = _PART.all(connection, run=run_id, part=part)
    return zstandard.decompress(data)


def find_part(connection: Connection, run_id: int, part: Part) -> bytes | None:
    found = _PART.first(connection, run=run_id, part=part)
    return zstandard.decompress(found[0]) if found else None


def load_overview(connection: Connection, run_id: int) -> Report:
    """The report without its cases. `load_compact` has them too."""
    return Report.model_validate_json(load_part(connection, run_id, "overview"))


class Overviews:
    """Reports without their cases, for going through many runs in the order given. Those ahead are fetched together."""

    def __init__(self, connection: Connection, run_ids: Sequence[int]) -> None:
        self._connection, self._run_ids = connection, run_ids
        self._places = {run_id: place for place, run_id in enumerate(run_ids)}
        self._fetched: dict[int, bytes] = {}
        self._decompress = zstandard.ZstdDecompressor().decompress
        self.get = lru_cache(_OVERVIEWS_AT_ONCE)(self._load)

    def _load(self, run_id: int) -> Report:
        if run_id not in self._fetched:
            place = self._places.get(run_id)
            wanted = [run_id] if place is None else self._run_ids[place : place + _OVERVIEWS_AT_ONCE]
            rows = _PARTS.all(self._connection, runs=wanted, parts=["overview"])
            self._fetched |= {one: data for one, _, data in rows}
        return Report.model_validate_json(self._decompress(self._fetched.pop(run_id)))


def load_compact(connection: Connection, run_id: int) -> CompactReport:
    return CompactReport(load_overview(connection, run_id), load_cases(connection, run_id))


def load_cases(connection: Connection, run_id: int) -> CaseList:
    rows = _PARTS.all(connection, runs=[run_id], parts=["cases", "holders"])
    parts = {part: zstandard.decompress(data) for _, part, data in rows}
    cases = CaseList.from_bytes(parts.pop("cases"))
    if holders := orjson.loads(parts.get("holders", b"{}")):
        for row in where(among(cases.columns.id, holders)):
            cases.columns.finding[row] = holders[cases.columns.id[row]]
    return cases


def load_packed(connection: Connection, run_id: int) -> bytes:
    """The run's snapshot, from which a reader unpacks the cases that it needs."""
    return find_part(connection, run_id, _MERGED) or packed_run(connection, run_id)


def load_points(connection: Connection, run_ids: Sequence[int], case_ids: Collection[str] = ()) -> list[RunPoints]:
    """Each run's series. The parts that hold `case_ids` are fetched in one query, and others when they are needed."""
    wanted = set(map(series_part, case_ids))
    rows = _PARTS.all(connection, runs=list(run_ids), parts=list(wanted)) if wanted else ()
    fetched = {(run_id, part): data for run_id, part, data in rows}
    decompress = zstandard.ZstdDecompressor().decompress

    def read(run_id: int, part: Part) -> bytes | None:
        if part not in wanted:
            return find_part(connection, run_id, part)
        data = fetched.pop((run_id, part), None)
        return data and decompress(data)

    return [RunPoints(partial(read, run_id)) for run_id in run_ids]
