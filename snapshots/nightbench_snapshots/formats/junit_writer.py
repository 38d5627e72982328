"""Writing JUnit XML that other tools can show and that reads back as the same cases."""

# junitparser has no annotations on its generic element methods.
# mypy: disable-error-code="no-untyped-call"

import io
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime

from junitparser import Failure, JUnitXml, Properties, Property, Skipped, TestCase, TestSuite
from junitparser.xunit2 import FlakyFailure

from nightbench_schemas.base import CaseKind
from nightbench_schemas.snapshot import Cases, Snapshot
from nightbench_snapshots.columns.flat import flat_properties, is_rounded
from nightbench_snapshots.formats import suite_properties
from nightbench_snapshots.parsing.text import escaped


def write_junit(snapshot: Snapshot, kind: CaseKind) -> bytes:
    """The cases of one kind, with all that `meta.json` says as the suite's properties."""
    cases, properties = snapshot.cases, flat_properties(snapshot)
    rows = [row for row, own in enumerate(cases.kind) if own == kind]
    rounding = "as-written" if is_rounded(snapshot.readings) else "none"
    suite = TestSuite(f"nightbench {kind}")
    described = {suite_properties.KIND: kind, suite_properties.ROUNDING: rounding}
    suite.append(_properties(described | suite_properties.write_properties(snapshot)))
    for row in rows:
        for element in _elements(cases, row, properties[row]):
            # `add_testcase` counts the whole suite again for each case.
            suite.append(element)
    tally = Counter(cases.outcome[row] for row in rows)
    suite.tests, suite.failures, suite.errors, suite.skipped = len(rows), tally["failed"], 0, tally["skipped"]
    suite.time = round(sum(cases.seconds[row] or 0.0 for row in rows), 3)
    if snapshot.started_at is not None:
        suite.timestamp = datetime.fromtimestamp(snapshot.started_at, UTC).isoformat()
    report, output = JUnitXml(), io.BytesIO()
    report.append(suite)
    report.write(output)
    return output.getvalue()


def _elements(cases: Cases, row: int, properties: Mapping[str, str]) -> list[TestCase]:
    classname, separator, name = escaped(cases.id[row]).partition("::")
    if not (classname and separator):
        classname, name = "", classname + separator + name
    outcome, message, details = cases.outcome[row], escaped(cases.message[row]), escaped(cases.details[row])
    case = TestCase(name, classname, cases.seconds[row])
    elements = [case]
    if properties:
        case.append(_properties(properties))
    if outcome != "passed":
        result = Failure(message) if outcome == "failed" else Skipped(message)
        result.text = details
        case.append(result)
    elif message and not cases.flaky[row]:
        # A pass has no place for a message; this one came from an attempt that was skipped.
        elements.insert(0, TestCase(name, classname))
        elements[0].append(Skipped(message))
    if cases.flaky[row]:
        case.append(FlakyFailure(message if outcome == "passed" else ""))
    if details and outcome == "passed":
        case.system_out = details
    return elements


def _properties(values: Mapping[str, str]) -> Properties:
    element = Properties()
    for name, value in values.items():
        element.append(Property(escaped(name), escaped(value)))
    return element
