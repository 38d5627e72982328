"""Reading JUnit XML. Elements are counted; the numbers in the headers are only compared with them."""

import math
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from nightbench_schemas.base import CaseKind
from nightbench_schemas.limits import Limits
from nightbench_schemas.metrics import TIME_METRICS
from nightbench_schemas.snapshot import Snapshot, Source
from nightbench_schemas.units import plural
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.columns.attempts import joined
from nightbench_snapshots.columns.rounding import Rounding
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.formats import suite_properties
from nightbench_snapshots.formats.junit_case import id_of, read_case, read_properties, text_of
from nightbench_snapshots.formats.junit_plain import is_placeholder, plain_cases, without_plain_parts
from nightbench_snapshots.parsing.dates import parse_date
from nightbench_snapshots.parsing.numerals import decimal_mark, is_ambiguous, normalise_number
from nightbench_snapshots.parsing.text import MAX_DETAILS, MAX_VALUE, one_line, plain, quoted
from nightbench_snapshots.parsing.xml_input import BrokenXmlError, Document, Element, local_name, stream

ROOTS = ("testsuites", "testsuite")

_KINDS: dict[str, CaseKind] = {"test": "test", "bench": "benchmark", "benchmark": "benchmark", "compile": "compile"}
_ROUNDINGS: dict[str, Rounding] = {"none": "none", "as-written": "as-written"}
_WHOLE = ("testcase", "properties", "system-out", "system-err", "error", "failure")
_MAX_KEPT = 20_000
"""Of suite properties, time stamps and complaints, which no limit on cases bounds."""


def read_junit(document: Document, limits: Limits, declared: Collection[str] = ()) -> Snapshot:
    """The cases of one file. If it breaks off, the whole cases before that are kept and the rest is `incomplete`."""
    name = document.name
    reader = _Reader(document, limits, declared)
    if broken := reader.read(without_plain_parts(document)):
        # The line and the column of the fault must be those in the file.
        reader = _Reader(document, limits, declared)
        broken = reader.read()
    repaired = False
    if broken and document.needs_repair():
        before = len(reader.rows)
        reader = _Reader(replace(document, repair=True), limits, declared)
        broken = reader.read()
        repaired = not broken or len(reader.rows) > before
    if broken and not broken.cut_off and not len(reader.rows):
        raise SnapshotError(f"{name}: not well-formed XML: {broken}")
    snapshot = reader.finish()
    if repaired:
        snapshot.warnings.append(f"{name}: it is not well-formed XML; control characters and stray marks were ignored.")
    kept = plural(len(snapshot.cases), "whole case")
    if broken and broken.cut_off:
        snapshot.incomplete.append(f"{name}: the file is cut off after {kept}.")
    elif broken:
        snapshot.incomplete.append(f"{name}: the file is damaged after {kept}: {one_line(str(broken))}.")
    elif not len(snapshot.cases):
        snapshot.incomplete.append(f"{name}: the file holds no test cases.")
    return snapshot


def count_cases(document: Document, limits: Limits, most: int) -> int:
    """The number of `<testcase>` elements, without keeping any. It may stop once there are more than `most`."""
    # Only in CDATA and comments can these bytes be something other than an element.
    if document.data.find(b"<!", document.start) < 0 and (count := document.data.count(b"<testcase ")) > most:
        return count
    count = 0
    with suppress(BrokenXmlError):
        for event, element in stream(replace(document, repair=True), limits, marks=(), whole=["testcase"]):
            count += event == "end" and local_name(element) == "testcase"
            if count > most:
                break
    return count


@dataclass
class _Suite:
    first: int
    """The number of attempts before it."""
    origin: str
    """Its name and those of the suites around it, and the environment that they state."""
    log: str = ""


class _Reader:
    def __init__(self, document: Document, limits: Limits, declared: Collection[str]) -> None:
        self.document = document
        self.limits = limits
        self.builder = SnapshotBuilder()
        self.builder.declare(declared)
        self.rows = self.builder.attempts
        self.properties: dict[str, str] = {}
        self.suites: list[_Suite] = []
        self.times: list[str] = []
        self.doubtful: list[str] = []
        self.names: set[str] = set()
        self.stamps: set[str] = set()
        self.incomplete: list[str] = []

    def read(self, chunks: Iterable[bytes] | None = None) -> BrokenXmlError | None:
        in_case = 0
        try:
            for event, element in stream(self.document, self.limits, marks=ROOTS, whole=_WHOLE, chunks=chunks):
                tag = local_name(element)
                if tag == "testcase":
                    in_case += 1 if event == "start" else -1
                    if event == "end":
                        self._case(element)
                elif in_case:
                    continue
                elif tag in ROOTS and event == "start":
                    self._start_suite(element)
                elif tag in ROOTS:
                    self._end_suite(element, self.suites.pop())
                elif event == "end" and self.suites and tag in _WHOLE:
                    self._suite_child(tag, element)
        except BrokenXmlError as error:
            return error.with_traceback(None)
        return None

    def _case(self, element: Element) -> None:
        origin = self.suites[-1].origin if self.suites else ""
        if is_placeholder(element):
            for classname, name, time, properties in plain_cases(element, self.document):
                self.times.append(time)
                self.builder.add(id_of(classname, name), "test", "passed", properties=properties, origin=origin)
            return
        attempt = read_case(element, self.document, verbatim=suite_properties.ROUNDING in self.properties)
        self.times.append(attempt.time or "")
        if attempt.doubtful:
            self.doubtful.append(attempt.id)
        self.builder.add(
            attempt.id,
            "test",
            attempt.outcome,
            message=attempt.message,
            details=attempt.details,
            flaky=attempt.flaky,
            properties=(attempt.names, attempt.values) if attempt.names else None,
            origin=origin,
        )

    def _start_suite(self, element: Element) -> None:
        own = [element.get("package"), element.get("name")] if local_name(element) == "testsuite" else []
        name = one_line(".".join(filter(None, own)))
        if len(self.names) < _MAX_KEPT:
            self.names.add(name)
        outer = self.suites[-1].origin if self.suites else ""
        self.suites.append(_Suite(len(self.rows), one_line("/".join(filter(None, [outer, name])), MAX_VALUE)))
        if (stamp := element.get("timestamp")) and len(self.stamps) < _MAX_KEPT:
            self.stamps.add(stamp[:100])

    def _suite_child(self, tag: str, element: Element) -> None:
        if tag == "properties":
            for name, value in zip(*read_properties(element, self.document), strict=True):
                if suite_properties.is_known(name) and len(self.properties) < _MAX_KEPT:
                    # The file's environment is its first suite's, and a suite that states another is another leg.
                    first = self.properties.setdefault(name, value)
                    if first != value and suite_properties.tells_legs_apart(name):
                        self.suites[-1].origin = one_line(f"{self.suites[-1].origin} {name}={value}", MAX_VALUE)
            if not self.rows and suite_properties.STRUCTURED in self.properties:
                self.builder.declare(self._suite_meta().meta.metrics)
        elif tag.startswith("system-"):
            self.suites[-1].log = joined([self.suites[-1].log, text_of(element)], "\n\n", MAX_DETAILS)
        else:
            self._mark_incomplete(
                f"a suite failed outside its cases: {quoted(element.get('message') or text_of(element))}"
            )

    def _end_suite(self, element: Element, suite: _Suite) -> None:
        own = range(suite.first, len(self.rows))
        if not own and any(_header(element, key) for key in ("failures", "errors")):
            self._mark_incomplete(f"the suite {quoted(element.get('name', ''))} reports failures but lists no cases")
        if element.get("name") == "pytest" and 0 < _header(element, "tests") < len(own):
            self._mark_reruns(own)
        # Bazel keeps the output of a failed target in the suite. A log of many cases would explain none of them.
        if suite.log and len(own) == 1 and self.rows.outcome[-1] == "failed" and not self.rows.details[-1]:
            self.rows.details[-1] = plain(suite.log, MAX_DETAILS)

    def _mark_reruns(self, own: range) -> None:
        """pytest-rerunfailures writes each failed attempt but the last as an empty element, which looks passed."""
        rows = self.rows
        last = {rows.id[row]: row for row in own}
        for row in own:
            final = last[rows.id[row]]
            if row != final and rows.outcome[row] == "passed":
                rows.outcome[row] = rows.outcome[final]
                rows.flaky[final] = rows.outcome[final] == "passed"

    def _mark_incomplete(self, reason: str) -> None:
        if len(self.incomplete) < _MAX_KEPT:
            self.incomplete.append(f"{self.document.name}: {reason}.")

    def _suite_meta(self) -> Snapshot:
        return suite_properties.read_properties(self.document.name, self.properties, self.limits)

    def finish(self) -> Snapshot:
        name = self.document.name
        self.rows.seconds, remarks = _seconds(self.times)
        described = self._suite_meta()
        rounding = _ROUNDINGS.get(self.properties.get(suite_properties.ROUNDING, ""), "inferred")
        snapshot = self.builder.build(described.meta, rounding=rounding)
        snapshot.cases.kind = [self._kind(snapshot)] * len(snapshot.cases)
        snapshot.started_at = min(filter(None, map(_parse_timestamp, self.stamps)), default=None)
        if self.doubtful:
            remarks.append(
                f'{plural(len(self.doubtful), "case")} with status="run", result="skipped" and no <skipped> element'
                f" counted as passed, such as {quoted(self.doubtful[0])}"
            )
        snapshot.warnings = [*described.warnings, *(f"{name}: {text}." for text in (*snapshot.warnings, *remarks))]
        snapshot.incomplete = [
            *described.incomplete,
            *self.incomplete,
            *(f"{name}: {text}." for text in snapshot.incomplete),
        ]
        snapshot.source = Source(name, frozenset(self.names - {""}))
        return snapshot

    def _kind(self, snapshot: Snapshot) -> CaseKind:
        said = _KINDS.get(self.properties.get(suite_properties.KIND, "").strip().lower().removesuffix("s"))
        if said and (said != "test" or suite_properties.ROUNDING in self.properties):
            return said
        named = self.document.name.rpartition("/")[2].lower().startswith("bench")
        return "benchmark" if named or any(metric in snapshot.readings.numbers for metric in TIME_METRICS) else "test"


def _header(suite: Element, key: str) -> int:
    text = suite.get(key, "")
    return int(text) if text.isdecimal() and len(text) < 20 else 0


def _parse_timestamp(stamp: str) -> float | None:
    """Seconds since 1970. None if unreadable, or on 1 January 1970, which GoogleTest gives tests that never ran."""
    try:
        seconds = parse_date(stamp).timestamp()
    except ValueError:
        return None
    return seconds if seconds > 86_400 else None


def _seconds(texts: list[str]) -> tuple[list[float | None], list[str]]:
    """The durations, and a warning if some cannot be read."""
    try:
        values = [float(text) if text else math.nan for text in texts]
    except ValueError:
        mark = decimal_mark(texts)
        values = [float(normalise_number(text.removesuffix("s"), mark) or math.nan) for text in texts]
    seconds = [value if 0 <= value < math.inf else None for value in values]
    unread = [text for text, value in zip(texts, seconds, strict=True) if value is None and text.strip()]
    if not unread:
        return seconds, []
    problem = "is ambiguous" if is_ambiguous(unread[0]) else "is not a duration"
    more = f", with {len(unread) - 1:,} more" if len(unread) > 1 else ""
    return seconds, [f"the time {quoted(unread[0])} {problem} and was left out{more}"]
