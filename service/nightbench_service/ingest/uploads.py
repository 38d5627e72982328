"""Turns an upload into a stored, judged run: all of it, or nothing."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

import orjson
from sqlalchemy import Connection, bindparam, insert, select, update

from nightbench_schemas.api import CommitList, CommitReceipt, UploadFields, UploadReceipt
from nightbench_schemas.base import DEFAULT_TESTBED
from nightbench_schemas.legs import leg_differences, setup_of
from nightbench_schemas.meta import Meta, RunFields
from nightbench_schemas.snapshot import Snapshot
from nightbench_service.auth.access import Principal
from nightbench_service.db.rows import first_row, not_null
from nightbench_service.db.tables import RunRow, UploadRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import ConflictError, InvalidError
from nightbench_service.events import AnnounceRun, InvestigateRun
from nightbench_service.history.claims import Authority
from nightbench_service.history.commits import expand_sha, note_listed, record_commits, reposition
from nightbench_service.history.hashes import adopt_hashes
from nightbench_service.history.heap import LARGE_BYTES, LARGE_CASES, return_free_pages
from nightbench_service.history.originals import Original, current_uploads, snapshot_of_upload, store_originals
from nightbench_service.history.replay import judge_upload
from nightbench_service.history.runs import current_run, fetch_run
from nightbench_service.ingest.indexing import index_run, refuse_future, stated_date
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject, creation_notice, lock_or_create_project
from nightbench_service.service import Service
from nightbench_snapshots.files import SnapshotFile, is_always_taken, some_names, unpack
from nightbench_snapshots.merge import merge
from nightbench_snapshots.packed import PACK_VERSION, pack, unpack_snapshot
from nightbench_snapshots.read import read_files
from nightbench_verdicts.ancestry import FULL_SHA, hashes_in, longest_forms, same_commit

RUN_EVENTS = (InvestigateRun, AnnounceRun)
"""What follows every upload that is not an import."""

# A run that lacks shards is announced all the same after this long, since they may never come.
SHARD_PATIENCE = timedelta(hours=2)
# A project whose first upload is from one of these takes it as its default branch.
_TRUNKS = ("master", "trunk")

_SAME_UPLOAD = select(UploadRow.id, UploadRow.run_id).where(
    UploadRow.project_id == bindparam("project"), UploadRow.digest == bindparam("digest")
)
_INSERT_RUN = insert(RunRow).returning(RunRow.id)

Within = Callable[[Connection, StoredProject, int], None]


@dataclass(frozen=True)
class _Upload:
    """An upload, read and compressed before any lock is taken."""

    snapshot: Snapshot
    packed: bytes
    originals: list[Original]
    digest: str
    imported: bool
    sender: Principal


@dataclass(frozen=True)
class StoredUpload:
    project: StoredProject
    run_id: int
    created: bool
    warnings: list[str]
    """For its sender alone."""
    project_created: bool


def ingest(
    service: Service,
    principal: Principal,
    project_name: str,
    files: Iterable[SnapshotFile],
    fields: UploadFields,
    *,
    within: Within | None = None,
) -> StoredUpload:
    """Stores an upload from someone who may upload to this project, or create it.

    `within` is given the run's id last thing in the upload's transaction, which it undoes by raising.
    """
    upload = _prepare(service, principal, files, fields)
    advice = _advice(upload.snapshot)
    large = sum(file.size for file in upload.originals) > LARGE_BYTES or len(upload.snapshot.cases) > LARGE_CASES
    if large:
        # The snapshot's objects lie scattered among what reading has freed, and keep those pages. A copy lies close.
        upload = replace(upload, snapshot=Snapshot(upload.snapshot.meta))
        return_free_pages()
        upload = replace(upload, snapshot=replace(unpack_snapshot(upload.packed), meta=upload.snapshot.meta))
    stored = _commit(service, principal, project_name, upload, within)
    del upload  # Its memory is free before the next upload is read.
    if large:
        return_free_pages()
    return replace(stored, warnings=stored.warnings + advice)


def ingest_commits(service: Service, principal: Principal, project_name: str, ancestry: CommitList) -> CommitReceipt:
    """Keeps the commits of a night that has no results, as suspects for the next that has; or mends the graph."""
    refuse_future(ancestry.date, now())
    date = min(ancestry.date or now(), now())
    with service.database.write() as connection:
        project, created = lock_or_create_project(connection, project_name, {})
        if principal.destination and principal.destination.branch != project.settings.default_branch:
            raise principal.refusal(
                "is not on the default branch, so it cannot change the graph that all branches share"
            )
        commits = adopt_hashes(connection, project.id, ancestry.commits, ancestry.head)
        head = next((commit.sha for commit in commits if same_commit(commit.sha, ancestry.head)), ancestry.head)
        authority: Authority = "replace" if ancestry.replace else "correct"
        recorded = record_commits(connection, project.id, commits, head, date, authority)
        listed = hashes_in(commits)
        note_listed(connection, project.id, listed, date, anew=ancestry.replace)
        if ancestry.replace:
            reposition(connection, project.id, lambda row: row.sha in listed, date)
    return CommitReceipt(
        added=recorded.added,
        warnings=[] if ancestry.replace else recorded.warnings,
        project_created=created,
        notice=creation_notice(project.name) if created else None,
    )


def _prepare(service: Service, principal: Principal, sent: Iterable[SnapshotFile], fields: UploadFields) -> _Upload:
    limits = service.config.limits
    files = unpack(list(sent), limits)
    # Hashing and compressing let go of the interpreter, so another core does them meanwhile.
    with ThreadPoolExecutor(1) as beside:
        compressed = beside.map(Original.of, files)
        snapshot = read_files(files, limits)
    if not snapshot.makes_a_run:
        causes = "; ".join([*snapshot.incomplete, *snapshot.warnings][:5])
        names = ", ".join(file.name for file in files[:5]) or "no files"
        raise InvalidError(f"the upload holds no results: {causes or f'it has {names}'}")
    packed = pack(snapshot)
    snapshot.meta = principal.placed(snapshot.meta.overridden(fields))
    refuse_future(stated_date(snapshot), now())
    originals = list(compressed)
    return _Upload(snapshot, packed, originals, _digest(originals, snapshot.meta), fields.imported, principal)


def _digest(originals: Iterable[Original], meta: Meta) -> str:
    identity = [sorted((file.name, file.sha256) for file in originals), _fields(meta)]
    return hashlib.sha256(orjson.dumps(identity, option=orjson.OPT_SORT_KEYS)).hexdigest()


def _commit(
    service: Service, principal: Principal, project_name: str, upload: _Upload, within: Within | None
) -> StoredUpload:
    meta = upload.snapshot.meta
    with service.database.write() as connection:
        settings = {"default_branch": meta.branch} if meta.branch in _TRUNKS and meta.pr is None else {}
        project, project_created = lock_or_create_project(connection, project_name, settings)
        if meta.pr is None and not principal.may("upload", project.id):
            raise principal.refusal("uploads for pull requests only, and the upload names none: send `pr`")
        same = _stored_as(connection, project, upload)
        known = (same, []) if same else _imported_in_part(connection, project, upload)
        run_id, warnings = known or _store(connection, project, upload)
        if within:
            within(connection, project, run_id)
    return StoredUpload(project, run_id, known is None, warnings, project_created)


def _stored_as(connection: Connection, project: StoredProject, upload: _Upload) -> int | None:
    """The run that already holds this upload. A shard that another has replaced since is new again."""
    found = connection.execute(_SAME_UPLOAD, {"project": project.id, "digest": upload.digest}).first()
    if found is None:
        return None
    upload_id, run_id = found
    if upload.snapshot.meta.shard is None or upload_id in {row.id for row in current_uploads(connection, run_id)}:
        return run_id
    connection.execute(update(UploadRow).where(UploadRow.id == upload_id).values(digest=f"{upload.digest} {upload_id}"))
    return None


def _imported_in_part(connection: Connection, project: StoredProject, upload: _Upload) -> tuple[int, list[str]] | None:
    """The run that holds an import without its tables and attachments, and a warning that names those.

    Release 0.1.0 took none from a folder, and importing the same folders again must not double a history.
    """
    further = [file.name for file in upload.originals if not is_always_taken(file.name)]
    if not (upload.imported and further):
        return None
    digest = _digest((file for file in upload.originals if is_always_taken(file.name)), upload.snapshot.meta)
    if (found := connection.execute(_SAME_UPLOAD, {"project": project.id, "digest": digest}).first()) is None:
        return None
    warning = f"It is already stored without {some_names(further)}. To add them, delete the run and import it again."
    return found.run_id, [warning]


def _store(connection: Connection, project: StoredProject, upload: _Upload) -> tuple[int, list[str]]:
    part = upload.snapshot
    part.meta = _with_full_hashes(connection, project, part)
    run = _run_to_join(connection, project, part.meta) or _new_run(connection, project, part.meta)
    part.meta.shard = _shard_name(connection, run, part.meta)
    upload_id = connection.execute(
        insert(UploadRow).returning(UploadRow.id),
        {
            "project_id": project.id,
            "run_id": run.id,
            "digest": upload.digest,
            "fields": _fields(part.meta),
            "imported": upload.imported,
            "sender": upload.sender.name,
            "received_at": now(),
            "pack_version": PACK_VERSION,
            "packed": upload.packed,
        },
    ).scalar_one()
    store_originals(connection, upload_id, upload.originals)

    uploads = current_uploads(connection, run.id)
    snapshot = merge([part if row.id == upload_id else snapshot_of_upload(connection, row) for row in uploads])
    indexed = index_run(connection, project, run, snapshot, len(uploads), "correct")
    judge_upload(connection, project, run.id, snapshot)
    if not upload.imported:
        may_queue = upload.sender.may("queue", project.id)
        for event in (InvestigateRun(run_id=run.id, may_queue=may_queue), AnnounceRun(run_id=run.id)):
            delay = SHARD_PATIENCE if indexed.awaited else timedelta(0)
            enqueue(connection, project.id, f"upload {upload_id}", event, delay)
    return run.id, indexed.warnings


def _with_full_hashes(connection: Connection, project: StoredProject, snapshot: Snapshot) -> Meta:
    expand = partial(expand_sha, connection, project.id, pull_requests=snapshot.meta.pr is not None)
    hashes = {}
    for name in ("commit", "merge_base"):
        if (sha := getattr(snapshot.meta, name)) and len(sha) < FULL_SHA:
            own = longest_forms({sha, *hashes_in(snapshot.commits)}).get(sha, sha)
            hashes[name] = own if len(own) >= FULL_SHA else expand(own) or own
    return snapshot.meta.model_copy(update=hashes)


def _run_to_join(connection: Connection, project: StoredProject, meta: Meta) -> RunRow | None:
    if meta.run_key is None:
        return None
    run = first_row(
        connection,
        select(RunRow).where(
            RunRow.project_id == project.id, RunRow.run_key == meta.run_key, RunRow.attempt == (meta.attempt or 1)
        ),
    )
    if run is None:
        return None
    # A job without a GPU, such as one that runs only the tests, names no testbed and joins a run on any.
    testbeds = [name for name in (run.testbed, meta.testbed_name) if name != DEFAULT_TESTBED] or [DEFAULT_TESTBED]
    for name, stored, sent in (
        ("pull request", run.pr, meta.pr),
        ("commit", run.commit or meta.commit, meta.commit or run.commit),
        ("branch", run.branch or meta.branch, meta.branch or run.branch),
        ("testbed", testbeds[0], testbeds[-1]),
    ):
        if stored != sent and not (name == "commit" and same_commit(run.commit, meta.commit)):
            raise ConflictError(
                f"run key {meta.run_key!r} belongs to run {run.id}, whose {name} is {stored}, not {sent}:"
                " give this upload a key of its own"
            )
    return run


def _shard_name(connection: Connection, run: RunRow, meta: Meta) -> str | None:
    """A shard replaces its namesake, unless that is of another matrix leg. Then it gets a name of its own."""
    if meta.shard is None:
        return None
    stored = {row.fields.get("shard"): row for row in current_uploads(connection, run.id)}
    name, ours = meta.shard, setup_of(meta)
    while name in stored:
        if not (keys := leg_differences(setup_of(snapshot_of_upload(connection, stored[name]).meta), ours)):
            break
        leg = hashlib.sha256(orjson.dumps([name, *(str(ours[key]) for key in keys)])).hexdigest()[:8]
        name = f"{meta.shard[:180]} (leg {leg})"
    return name


def _new_run(connection: Connection, project: StoredProject, meta: Meta) -> RunRow:
    """A row that has an id and no place yet."""
    values = {
        "project_id": project.id,
        "sort_key": "",
        "testbed": meta.testbed_name,
        "date": now(),
        "received_at": now(),
    }
    key = {"run_key": meta.run_key, "attempt": meta.attempt or (1 if meta.run_key else None)}
    return fetch_run(connection, connection.execute(_INSERT_RUN, values | key).scalar_one())


def _fields(meta: Meta) -> dict[str, Any]:
    return meta.model_dump(mode="json", include=set(RunFields.model_fields), exclude_none=True)


def _advice(snapshot: Snapshot) -> list[str]:
    """What only the sender can put right."""
    if snapshot.meta.pr is None or snapshot.meta.merge_base or any(commit.parents for commit in snapshot.commits):
        return []
    return [
        "This pull request came without a merge base or ancestry, so what its target has gained since the fork may be"
        " put down to it. Send `merge_base`, or upload from a checkout."
    ]


def receipt_for(service: Service, stored: StoredUpload) -> UploadReceipt:
    """It waits for the run's report to be up to date."""
    project = stored.project
    with current_run(service, project, stored.run_id) as (connection, run):
        comparison = None
        if run.pr is not None:
            comparison = service.links.pull(project.name, run.pr)
        elif run.baseline_id is not None:
            base = fetch_run(connection, run.baseline_id)
            by_commit = base.commit and run.commit and base.commit != run.commit
            sides = [not_null(row.commit) if by_commit else f"run:{row.id}" for row in (base, run)]
            comparison = service.links.comparison(project.name, sides[0], sides[1], run.testbed)
    return UploadReceipt(
        id=run.id,
        url=service.links.run(project.name, run.id),
        comparison_url=comparison,
        created=stored.created,
        status=run.status,
        headline=run.headline,
        warnings=run.summary["warnings"] + stored.warnings,
        project_created=stored.project_created,
        notice=creation_notice(project.name) if stored.project_created else None,
    )
