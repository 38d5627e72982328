"""Finds the reader for a table or a JSON list of measurements, and applies the upload's column mappings."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from nightbench_schemas.limits import Limits
from nightbench_schemas.mapping import ColumnMapping
from nightbench_schemas.units import plural
from nightbench_snapshots.errors import LimitError, SnapshotError
from nightbench_snapshots.files import SnapshotFile, is_set_aside
from nightbench_snapshots.formats import (
    asv,
    bencher,
    criterion,
    flashinfer,
    github_action,
    liger,
    mapped,
    perf_report,
    pytorch_v3,
    tritonbench,
    vllm,
)
from nightbench_snapshots.formats.measurements import Measurement
from nightbench_snapshots.formats.unmapped import explain_table
from nightbench_snapshots.mapping_file import MAPPING_FILE, is_mapping_file, read_mappings
from nightbench_snapshots.parsing import json_input
from nightbench_snapshots.parsing.encoding import as_utf8
from nightbench_snapshots.parsing.tables import Header, find_headers, read_table
from nightbench_snapshots.parsing.units import direction_of

HEAD = 2**16
"""The bytes by which a file is recognised."""
TABLE_SUFFIXES = (".csv", ".tsv")

_NAMED_COLUMNS = (liger, flashinfer)
_SHAPED_COLUMNS = (tritonbench, perf_report)
"""These have no fixed header, so they are looked for only in files that are named like tables."""
_COMMENTS = re.compile(rb"\A(?:\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".js")


@dataclass
class Measured:
    """What one file holds."""

    measurements: list[Measurement]
    extract: Callable[[Sequence[int]], bytes]
    """A file of the same format that holds only these rows."""
    accumulates: bool = False
    """Whether its producer adds to it whichever benchmarks were run, so that a day's rows are part of the suite."""
    warnings: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)


def head_of(file: SnapshotFile) -> bytes:
    return as_utf8(file.data[:HEAD])[0]


def may_need_mapping(file: SnapshotFile) -> bool:
    """False for JUnit reports and the like, whose uploads must not change when a project gains a mapping."""
    base = posixpath.basename(file.name).lower()
    return not (base in ("meta.json", "commits.json") or base.endswith((".xml", ".log")) or is_set_aside(file.name))


class Producers:
    """Reads the files of one upload, some of which explain others."""

    def __init__(self, files: Iterable[SnapshotFile], limits: Limits) -> None:
        self._files = {file.name: file for file in files if not is_set_aside(file.name)}
        self._limits = limits

    @cached_property
    def mappings(self) -> list[ColumnMapping]:
        """Those that the client sent come first, since its options outrank `nightbench.toml`."""
        names = sorted(filter(is_mapping_file, self._files), key=lambda name: not name.endswith(MAPPING_FILE))
        return [mapping for name in names for mapping in read_mappings(self._files[name], self._limits)]

    def is_companion(self, name: str, head: bytes) -> bool:
        """Whether a file only explains the results beside it."""
        if b'"machine_info"' in head or b'"context"' in head:
            # pytest-benchmark and Google Benchmark write to any name, `benchmarks.json` and `machine.json` too.
            return is_mapping_file(name)
        if is_mapping_file(name) or criterion.is_companion(name, self._files):
            return True
        return asv.is_index(name, head) or (posixpath.basename(name) == asv.MACHINE and b'"machine"' in head)

    def read(self, file: SnapshotFile, head: bytes) -> Measured | None:
        """The file's measurements, or None if it is in none of these formats."""
        start = _COMMENTS.sub(b"", head)
        if file.name not in self._files:
            return None
        if start.startswith((b"{", b"[", github_action.SCRIPT)) and (found := self._json(file, start)):
            return found
        if start.startswith((b"<", b"{")) or (b"\0" in head and not file.name.lower().endswith(TABLE_SUFFIXES)):
            return None
        return self._table(file, find_headers(head))

    def explain_table(self, name: str, head: bytes) -> str | None:
        """Why a file that is named like a table was not read, and what would help."""
        if not name.lower().endswith(TABLE_SUFFIXES) or head.lstrip().startswith((b"<", b"{")):
            return None
        if not (headers := find_headers(head)):
            return "it has no header with two or more columns" if head.strip() else "the file is empty"
        return explain_table(headers[0], self._column_mappings(name))

    def _column_mappings(self, name: str) -> list[ColumnMapping]:
        return [each for each in self.mappings if each.value_columns and each.is_about(name)]

    def _hints(self, name: str) -> ColumnMapping:
        """The mapping for a file in a known format."""
        return next((each for each in self.mappings if each.is_about(name) and not each.value_columns), ColumnMapping())

    def _table(self, file: SnapshotFile, headers: Sequence[Header]) -> Measured | None:
        found = self._table_reader(file.name, headers) if headers else None
        if found is None:
            return None
        header, mapping, read = found
        data, guess = as_utf8(file.data)
        # FlashInfer once wrote its last column, a command line, without quotes.
        ragged = header.columns[-1] == "repro_command"
        table = read_table(file.name, data, header, self._limits, mark=mapping.decimal, ragged=ragged)
        return Measured(
            self._directed(read(table, mapping), mapping),
            lambda rows: table.as_csv(table.rows[row] for row in rows),
            read is liger.read,
            [*([f"{file.name}: {guess}."] if guess else []), *table.warnings],
            table.incomplete,
        )

    def _table_reader(
        self, name: str, headers: Sequence[Header]
    ) -> tuple[Header, ColumnMapping, Callable[..., Iterator[Measurement]]] | None:
        for mapping in self._column_mappings(name):
            if header := next((header for header in headers if header.has(*mapping.columns)), None):
                return header, mapping, mapped.read
        for producer in _NAMED_COLUMNS:
            if header := next(filter(producer.recognises, headers), None):
                return header, self._hints(name), producer.read
        for producer in _SHAPED_COLUMNS:
            if (name.lower().endswith(TABLE_SUFFIXES) or headers[0].row == 0) and producer.recognises(headers[0]):
                return headers[0], self._hints(name), producer.read
        return None

    def _json(self, file: SnapshotFile, head: bytes) -> Measured | None:
        name = file.name
        readers: dict[Any, Callable[[str, Sequence[Any]], Iterator[Measurement]]] = {
            pytorch_v3.SIGN: pytorch_v3.read_json,
            vllm.SIGN: vllm.read_json,
            tritonbench.SIGN: tritonbench.read_json,
            github_action.SIGN: github_action.read_json,
            bencher.SIGN: bencher.read_json,
            asv.SIGN: lambda name, records: asv.read_json(name, records, self._asv_index),
            criterion.SIGN: lambda name, records: criterion.read_json(name, records, self._criterion_description(name)),
        }
        fitting = [read for sign, read in readers.items() if sign.search(head)]
        if not fitting:
            return None
        data, guess = as_utf8(file.data)
        try:
            loaded, incomplete = _records(name, data, self._limits)
        except SnapshotError as error:
            # It may be a log that only quotes results, or a file of which another reader can save a part.
            if isinstance(error, LimitError) or (name.lower().endswith(_JSON_SUFFIXES) and b'"benchmarks"' not in data):
                raise
            return None
        records = github_action.divide(loaded) if github_action.read_json in fitting else loaded
        for read in fitting if records else ():
            if measurements := self._directed(read(name, records), self._hints(name)):
                warnings = [f"{name}: {guess}."] if guess else []
                if empty := len(records) - len({each.row for each in measurements}):
                    warnings.append(f"{name}: {plural(empty, 'record holds', 'records hold')} no measurement.")
                return Measured(
                    measurements,
                    lambda rows: "\n".join(json.dumps(records[row]) for row in rows).encode(),
                    warnings=warnings,
                    incomplete=incomplete,
                )
        return None

    def _directed(self, measurements: Iterable[Measurement], mapping: ColumnMapping) -> list[Measurement]:
        """The measurements, with the units and directions that the mapping adds."""
        directed: list[Measurement] = []
        for each in measurements:
            if len(directed) == self._limits.max_json_values:
                raise LimitError(f"there are more than {len(directed):,} values in one file (max_json_values)")
            unit = each.unit or mapping.units.get(each.metric) or ("" if mapping.value_columns else mapping.unit or "")
            better = each.better or direction_of(unit) or mapping.better
            if _is_named(each, mapping.higher):
                better = "higher"
            elif _is_named(each, mapping.lower):
                better = "lower"
            directed.append(
                each if (unit, better) == (each.unit, each.better) else replace(each, unit=unit, better=better)
            )
        return directed

    @cached_property
    def _asv_index(self) -> Mapping[str, Any]:
        indexes = (name for name, file in self._files.items() if asv.is_index(name, file.data[:HEAD]))
        return {key: value for name in indexes for key, value in self._object(name).items()}

    def _criterion_description(self, name: str) -> Mapping[str, Any]:
        beside = posixpath.join(posixpath.dirname(name), criterion.DESCRIPTION)
        return self._object(beside) if beside in self._files else {}

    def _object(self, name: str) -> Mapping[str, Any]:
        return json_input.mapping(json_input.load(name, as_utf8(self._files[name].data)[0], self._limits))


def _is_named(measurement: Measurement, patterns: Sequence[str]) -> bool:
    names = (measurement.metric, measurement.case.id, measurement.case.op)
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names if name)


def _records(name: str, data: bytes, limits: Limits) -> tuple[list[Any], list[str]]:
    """The values of a JSON file, or of one with a value a line, with lists opened; and why some are missing."""
    data = _COMMENTS.sub(b"", data).rstrip()
    if data.startswith(github_action.SCRIPT):
        data = data.partition(b"=")[2].rstrip(b";")
    values, incomplete = [], []
    try:
        values.append(json_input.load(name, data, limits))
    except SnapshotError as error:
        first, *rest = data.splitlines() or [b""]
        if isinstance(error, LimitError) or not rest or not first.rstrip().endswith((b"}", b"]")):
            raise
        for number, line in enumerate([first, *rest], 1):
            try:
                values += [json_input.load(f"{name}: line {number}", line, limits)] if line.strip() else []
            except json_input.CutOffError:
                incomplete.append(f"{name}: line {number} is cut off.")
    return [item for value in values for item in (value if isinstance(value, list) else [value])], incomplete
