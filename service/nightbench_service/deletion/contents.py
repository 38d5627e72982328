"""What uploads hold that the service copies elsewhere: case ids, messages and commits."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import Commit
from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.rows import one_row
from nightbench_service.db.tables import UploadRow
from nightbench_service.history.originals import snapshot_of_upload
from nightbench_snapshots.packed import PACK_VERSION, unpack_commits
from nightbench_verdicts.failures import FailedCase, diagnose, failure_mode, summarise


@dataclass
class Words:
    cases: set[str] = field(default_factory=set)
    messages: dict[str, str] = field(default_factory=dict)
    """As a finding would quote them, one for each `failure_mode`."""

    def add(self, other: "Words") -> None:
        self.cases |= other.cases
        self.messages |= other.messages


class Contents:
    """Reads each upload once, so that the reading can be done before the project's lock is taken."""

    def __init__(self) -> None:
        self._words: dict[int, Words] = {}
        self._commits: dict[int, list[Commit]] = {}
        # Nights repeat each other, so what they share is held once.
        self._case_ids: dict[str, str] = {}
        self._latest: dict[str, Commit] = {}

    def words(self, connection: Connection, run_ids: Iterable[int | None]) -> Words:
        words = Words()
        for run_id in set(filter(None, run_ids)):
            for upload_id in uploads_of(connection, run_id):
                if upload_id not in self._words:
                    snapshot = _read(connection, upload_id)
                    cases = {self._case_ids.setdefault(case, case) for case in snapshot.cases.id}
                    messages = {failure_mode(message): message for message in set(_messages(snapshot))}
                    self._words[upload_id] = Words(cases, messages)
                words.add(self._words[upload_id])
        return words

    def commits(self, connection: Connection, upload_id: int) -> list[Commit]:
        if upload_id not in self._commits:
            commits = _read_commits(connection, upload_id)
            self._latest |= {commit.sha: commit for commit in commits if self._latest.get(commit.sha) != commit}
            self._commits[upload_id] = [known if (known := self._latest[one.sha]) == one else one for one in commits]
        return self._commits[upload_id]

    def forget(self, upload_id: int) -> None:
        self._words.pop(upload_id, None)
        self._commits.pop(upload_id, None)


def uploads_of(connection: Connection, run_id: int) -> list[int]:
    """Replaced shards too, since they were judged in their time."""
    return list(connection.scalars(select(UploadRow.id).where(UploadRow.run_id == run_id).order_by(UploadRow.id)))


def _read(connection: Connection, upload_id: int) -> Snapshot:
    """A damaged upload must not stand in the way of a deletion, least of all its own."""
    try:
        return snapshot_of_upload(connection, one_row(connection, select(UploadRow).where(UploadRow.id == upload_id)))
    except NightbenchError:
        return Snapshot()


def _read_commits(connection: Connection, upload_id: int) -> list[Commit]:
    query = select(UploadRow.packed).where(UploadRow.id == upload_id, UploadRow.pack_version == PACK_VERSION)
    with suppress(NightbenchError):
        if packed := connection.scalar(query):
            return unpack_commits(packed)
    return _read(connection, upload_id).commits


def _messages(snapshot: Snapshot) -> Iterator[str]:
    cases, readings = snapshot.cases, snapshot.readings
    for outcome, message, details in set(zip(cases.outcome, cases.message, cases.details, strict=True)):
        yield diagnose(FailedCase(message, details)).summary if outcome == "failed" else summarise(message)
    for name, error in zip(readings.implementation, readings.texts.get("error", ()), strict=False):
        if error:
            yield f"{name} raised {summarise(error)}"
