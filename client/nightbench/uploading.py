"""What `upload` sends: a run's files, with its place and ancestry."""

import json
from collections.abc import Sequence
from pathlib import Path

from nightbench import ci
from nightbench.github_settings import configured_github
from nightbench.limits import configured_limits
from nightbench.mappings import Mappings
from nightbench.placement import place
from nightbench.reading import note_attachments
from nightbench.terminal import print_json, say, warn
from nightbench.untrusted import refuse_links, vouched_fields
from nightbench.validation import validated
from nightbench_schemas.api import UploadReceipt
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import Commit, RunFields
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.files import SnapshotFile, collect
from nightbench_snapshots.parsing.dates import parse_date
from nightbench_snapshots.read import read_with_attachments

ANCESTRY_FILE = "git/commits.json"
"""In a folder of its own, so that a snapshot's own `commits.json` is stored as it was written."""


def given_fields(*, date: str | None, **options: object) -> RunFields:
    """The options of `upload`. An empty one counts as absent, as an unset variable in a CI script leaves it."""
    try:
        options["date"] = parse_date(date) if date else None
    except ValueError as error:
        raise NightbenchError(f"--date {date!r} {error}") from error
    return validated(RunFields, {name: value for name, value in options.items() if value != ""}, "options")


def prepare(
    paths: Sequence[Path], given: RunFields, mappings: Mappings, *, detect: bool, untrusted: bool = False
) -> tuple[list[SnapshotFile], RunFields]:
    """The files and fields to upload. The files are read first, because their commit decides what is filled in."""
    if untrusted:
        refuse_links(paths)
    limits = configured_limits()
    files = mappings.added_to([file for path in paths for file in collect(path, limits, warn)])
    snapshot, attachments = read_with_attachments(files, limits)
    if not snapshot.makes_a_run:
        raise NightbenchError(f"{', '.join(map(str, paths))}: {explain_empty(snapshot)}")
    note_attachments(attachments)
    if untrusted:
        with configured_github("--untrusted") as github:
            return files, vouched_fields(given, snapshot.meta, ci.detect() if detect else ci.Job(), github)
    if not detect:
        return files, given
    placement = place(given, snapshot.meta, ci.detect(), Path())
    for advice in placement.advice:
        warn(advice, "note")
    if {commit.sha for commit in placement.commits} - {commit.sha for commit in snapshot.commits}:
        files.append(_ancestry_file(placement.commits))
    return files, placement.fields


def explain_empty(snapshot: Snapshot) -> str:
    causes = " ".join([*snapshot.incomplete, *snapshot.warnings][:3])
    return f"no results. {causes}".rstrip(". ")


def print_receipt(receipt: UploadReceipt, *, as_json: bool) -> None:
    for warning in receipt.warnings:
        warn(warning)
    if as_json:
        print_json(receipt)
        return
    say(f"{'Stored as' if receipt.created else 'Already stored as'} run {receipt.id}: {receipt.url}")
    say(f"{receipt.status.upper()} {receipt.headline}")
    if receipt.comparison_url:
        say(f"Comparison: {receipt.comparison_url}")
    if receipt.notice:
        say(receipt.notice)


def _ancestry_file(commits: list[Commit]) -> SnapshotFile:
    entries = [commit.model_dump(mode="json", exclude_none=True) for commit in commits]
    return SnapshotFile(ANCESTRY_FILE, json.dumps(entries).encode())
