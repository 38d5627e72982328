"""Reading a snapshot. Each file is recognised by its content, except `meta.json` and `commits.json`."""

import re
from collections.abc import Iterable
from pathlib import Path

from nightbench_schemas.attachments import absent_attachments
from nightbench_schemas.limits import Limits
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.units import plural
from nightbench_snapshots.assembly import assemble
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.errors import LimitError, SeveralRunsError, SnapshotError
from nightbench_snapshots.files import DEFAULT_LIMITS, SnapshotFile, collect, is_set_aside, some_names, unpack
from nightbench_snapshots.formats import cobertura, google_benchmark, junit, nvbench, pass_timing, pytest_benchmark
from nightbench_snapshots.formats.commits_json import read_commits, resolve_hashes
from nightbench_snapshots.formats.measurements import Measurement
from nightbench_snapshots.formats.meta_json import read_meta
from nightbench_snapshots.formats.unrecognised import ARCHIVES, diagnose
from nightbench_snapshots.merge import combine
from nightbench_snapshots.parsing import json_input
from nightbench_snapshots.parsing.encoding import as_utf8
from nightbench_snapshots.parsing.xml_input import Document, find_document
from nightbench_snapshots.producers import HEAD, Producers, head_of

_META, _COMMITS = "meta.json", "commits.json"
_LATE_XML = re.compile(rb"<\?xml\s|<testsuites?[\s>]")
_XML_ROOTS = (*junit.ROOTS, cobertura.ROOT)
_PRODUCERS = (nvbench, pytest_benchmark, google_benchmark)
_LARGE, _MANY = 64 * 2**20, 1000
"""The bytes and cases of XML above which a late refusal would cost much memory."""
_NEVER_RAN = "collected and never ran."


def read_path(path: Path, limits: Limits = DEFAULT_LIMITS) -> Snapshot:
    """The snapshot in a folder, an archive or one file."""
    notes: list[str] = []
    snapshot = read_files(collect(path, limits, notes.append), limits)
    snapshot.warnings += notes
    return snapshot


def read_files(files: Iterable[SnapshotFile], limits: Limits = DEFAULT_LIMITS) -> Snapshot:
    """The snapshot that these files make, in any order. Without results it has no cases, and says why."""
    return read_with_attachments(files, limits)[0]


def read_with_attachments(files: Iterable[SnapshotFile], limits: Limits) -> tuple[Snapshot, list[str]]:
    """The snapshot, and the names of the files that gave it nothing."""
    files = unpack(files, limits)
    reader = _Reader(limits, Producers(files, limits))
    # `meta.json` comes first, because it outranks what the other files say, and declares metrics for them.
    for file in sorted(files, key=lambda file: _base_name(file.name) != _META):
        reader.take(file)
    snapshot = reader.finish()
    resolve_hashes(snapshot)
    if (count := len(snapshot.meta.not_run)) and not any(text.endswith(_NEVER_RAN) for text in snapshot.incomplete):
        snapshot.incomplete.append(f"{plural(count, 'case was', 'cases were')} {_NEVER_RAN}")
    if not snapshot.makes_a_run and not snapshot.incomplete:
        snapshot.incomplete.append("The files hold no test or benchmark results.")
    if absent := absent_attachments(snapshot, [file.name for file in files]):
        snapshot.warnings.append(f"Cases name attachments that did not come with them: {some_names(absent)}.")
    return snapshot, reader.attachments


def _base_name(name: str) -> str:
    return name.rpartition("/")[2].lower()


class _Reader:
    def __init__(self, limits: Limits, producers: Producers) -> None:
        self.limits = limits
        self.producers = producers
        self.measurements: dict[str, list[Measurement]] = {}
        self.attachments: list[str] = []
        self.parts: list[Snapshot] = []
        """From the files that describe the run and hold no cases."""
        self.benchmarks: list[Snapshot] = []
        self.notes = Snapshot()
        self.declared: set[str] = set()
        self.commit: tuple[str, str] | None = None
        self.junit: list[Document] = []
        self.compilations: list[pass_timing.Report] = []
        self.unknown: list[str] = []
        self.cases = 0

    def take(self, file: SnapshotFile) -> None:
        name, base = file.name, _base_name(file.name)
        if is_set_aside(name):
            self.attachments.append(name)
            return
        head = head_of(file)
        if base not in (_META, _COMMITS) and (self.producers.is_companion(name, head) or self._measured(file, head)):
            return
        head = head.lstrip()
        # What is named like an archive here was not one, or `unpack` would have opened it.
        must_be_known = base.endswith((".xml", ".json", *ARCHIVES))
        if not must_be_known and not head.startswith((b"<", b"{")):
            # Decoding a large binary file is slow, and only a log with pass timings is worth it.
            self._log(
                name, file.data if b"\0" in head and pass_timing.TITLE not in file.data else as_utf8(file.data)[0]
            )
            return
        data, guess = as_utf8(file.data)
        if base == _META:
            self._meta(name, read_meta(name, json_input.load(name, data, self.limits, spelling=True)))
        elif base == _COMMITS:
            self.parts.append(read_commits(name, json_input.load(name, data, self.limits, spelling=True)))
        elif not (self._benchmark_json(name, data) if head.startswith((b"{", b"//", b"/*")) else self._xml(name, data)):
            if must_be_known:
                self._unknown(name, data)
            else:
                self._log(name, data)
            return
        if guess:
            self.notes.warnings.append(f"{name}: {guess}.")

    def _meta(self, name: str, part: Snapshot) -> None:
        if sha := part.meta.commit:
            first, other = self.commit = self.commit or (name, sha)
            if not (sha.startswith(other) or other.startswith(sha)):
                raise SnapshotError(
                    f"{first} and {name} name different commits, so these are several snapshots."
                    " Name one of them, or use `nightbench import` for all."
                )
        self.declared.update(part.meta.metrics)
        self.parts.append(part)

    def _xml(self, name: str, data: bytes) -> bool:
        # Pictures and pages lie beside results, and what is unsafe to parse in one must not refuse the upload.
        if not name.lower().endswith(".xml") and not any(root.encode() in data for root in _XML_ROOTS):
            return False
        document = find_document(name, data)
        if document is None and name.lower().endswith(".xml") and (late := _LATE_XML.search(data, 0, HEAD)):
            # A report that was captured from standard output follows whatever else was printed.
            document = find_document(name, data, late.start())
        if document and document.root in junit.ROOTS:
            self.junit.append(document)
        elif document and document.root == cobertura.ROOT:
            self.parts.append(cobertura.read_cobertura(document, self.limits))
        else:
            return False
        return True

    def _benchmark_json(self, name: str, data: bytes) -> bool:
        # Traces and other large JSON files lie beside results, and are not worth parsing.
        if b'"benchmarks"' not in data:
            return False
        self._check(name, max(producer.count_rows(data) for producer in _PRODUCERS))
        cut_off = False
        try:
            content = json_input.mapping(json_input.load(name, data, self.limits))
        except json_input.CutOffError as error:
            content, cut_off = error.salvage("benchmarks"), True
        except SnapshotError as error:
            if isinstance(error, LimitError) or name.lower().endswith(".json"):
                raise
            return False
        producer = next((p for p in _PRODUCERS if p.recognises(content)), None)
        if producer is None:
            return False
        builder = SnapshotBuilder()
        builder.declare(self.declared)
        part = producer.read(name, content, builder)
        if cut_off:
            part.incomplete.append(f"{name}: the file is cut off after {plural(len(part.cases), 'whole case')}.")
        elif not part.cases:
            part.incomplete.append(f"{name}: the file holds no benchmarks.")
        self._count(name, len(part.cases))
        self.benchmarks.append(part)
        return True

    def _measured(self, file: SnapshotFile, head: bytes) -> bool:
        """Takes a table or a list of measurements.

        A fault in one does not refuse the other results, because stored uploads hold such files and must stay readable.
        """
        name = file.name
        try:
            found = self.producers.read(file, head)
            cause = None if found else self.producers.explain_table(name, head)
        except LimitError:
            raise
        except SnapshotError as error:
            self._unread(name, str(error).removeprefix(f"{name}: "), held_results=True)
            return True
        if found:
            self.notes.warnings += found.warnings
            self.notes.incomplete += found.incomplete
            if found.measurements:
                self.measurements[name] = found.measurements
            else:
                self.notes.incomplete.append(f"{name}: the file holds no benchmarks.")
        elif cause:
            self._unread(name, cause, held_results=False)
        return bool(found or cause)

    def _log(self, name: str, data: bytes) -> None:
        if pass_timing.TITLE not in data:
            self.attachments.append(name)
        for report in pass_timing.find_reports(data):
            if report.whole:
                self._count(name, len(report.passes))
                self.compilations += [report] if report.passes else []
            elif (cut_off := f"{name}: a pass-timing report is cut off, and was left out.") not in self.notes.warnings:
                self.notes.warnings.append(cut_off)

    def _unknown(self, name: str, data: bytes) -> None:
        self._unread(name, *diagnose(name, data))

    def _unread(self, name: str, cause: str, held_results: bool) -> None:
        self.attachments.append(name)
        self.unknown.append(f"{name}: {cause}")
        if held_results:
            self.notes.incomplete.append(f"{name}: {cause}.")
        else:
            self.notes.warnings.append(f"{name}: {cause}. It is kept as an attachment.")

    def _count(self, name: str, cases: int) -> None:
        self._check(name, cases)
        self.cases += cases

    def _check(self, name: str, cases: int) -> None:
        if self.cases + cases > self.limits.max_cases:
            raise LimitError(f"{name}: there are more cases than the limit of {self.limits.max_cases:,} (max_cases)")

    def _check_xml(self) -> None:
        """Checks the limits before any case is kept, unless bounds that cost little show that there is no need."""
        size, room = sum(len(document.data) for document in self.junit), self.limits.max_cases - self.cases
        if size <= min(_LARGE, len("<testcase/>") * room):
            return
        at_most = sum(document.data.count(b"testcase") for document in self.junit)
        if at_most > room or (size > _LARGE and at_most > _MANY):
            for document in self.junit:
                self._count(document.name, junit.count_cases(document, self.limits, self.limits.max_cases - self.cases))

    def _assemble(self) -> None:
        if not self.measurements:
            return
        declared = {name: metric for part in self.parts for name, metric in part.meta.metrics.items()}
        try:
            part = assemble(self.measurements, declared)
        except SeveralRunsError as error:
            if not (self.benchmarks or self.junit or self.compilations):
                raise
            self.notes.incomplete.append(f"{error}.")
        else:
            self._count(next(iter(self.measurements)), len(part.cases))
            self.benchmarks.append(part)
        self.measurements.clear()

    def finish(self) -> Snapshot:
        self._assemble()
        if self.unknown and not (self.parts or self.benchmarks or self.junit or self.compilations):
            raise SnapshotError("; ".join(self.unknown[:3]))
        self._check_xml()
        results = [junit.read_junit(document, self.limits, self.declared) for document in self.junit]
        # Tests and benchmarks may have run on different cards, and it is the benchmarks' that counts.
        results.sort(key=lambda part: "benchmark" not in part.cases.kind[:1])
        parts = [*self.parts, *results, *self.benchmarks, pass_timing.read_reports(self.compilations), self.notes]
        snapshot = combine(parts)
        if 1 < (snapshot.meta.shards or 0) <= len({part.meta.shard for part in parts} - {None}):
            # The files of every shard are here, so they are a whole run and await no other upload.
            snapshot.meta.shard = snapshot.meta.shards = None
        return snapshot
