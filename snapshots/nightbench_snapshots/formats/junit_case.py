"""One `<testcase>` element, in the dialects of pytest, GoogleTest, CTest, Surefire, nextest and others."""

from dataclasses import dataclass, field
from typing import cast

from lxml import etree

from nightbench_schemas.base import Outcome
from nightbench_snapshots.columns.attempts import joined
from nightbench_snapshots.formats.junit_plain import Properties, is_placeholder, plain_properties
from nightbench_snapshots.parsing.text import MAX_DETAILS, MAX_MESSAGE, shortened
from nightbench_snapshots.parsing.xml_input import Document, Element, local_name

_FAILURES = {"failure", "error"}
_RERUNS = {"rerunFailure", "rerunError"}
_FLAKES = {"flakyFailure", "flakyError"}
_OUTPUTS = {"system-out", "system-err"}
_FAILED = {"fail", "failed", "failure", "error", "errored", "timeout", "timedout", "panicked", "aborted"}
_SKIPPED = {"notrun", "disabled", "skip", "skipped", "suppressed", "ignored", "pending", "untested"}
# CTest lists these tests as failed, but writes them as skipped.
_COULD_NOT_START = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")
_STANDARD = {"name", "classname", "time", "status", "result", "timestamp", "file", "line", "assertions", "duration"}
_NAMES = etree.XPath("*/@name", smart_strings=False, regexp=False)
_VALUES = etree.XPath("*/@value", smart_strings=False, regexp=False)


@dataclass(slots=True)
class Attempt:
    id: str
    time: str | None
    outcome: Outcome = "passed"
    flaky: bool = False
    doubtful: bool = False
    """It says both that it ran and that it was skipped."""
    message: str = ""
    details: str = ""
    names: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)


def read_case(element: Element, document: Document, *, verbatim: bool) -> Attempt:
    """Reads one `<testcase>`. `verbatim` keeps messages and details as they are, for files that we wrote."""
    attributes = cast("dict[str, str]", dict(element.items()))
    attempt = Attempt(id_of(attributes.get("classname", ""), attributes.get("name", "")), attributes.get("time"))
    if not attributes.keys() <= _STANDARD:
        # Older GoogleTest records properties as attributes.
        attempt.names = [key for key in attributes if key not in _STANDARD and not key.startswith("{")]
        attempt.values = [attributes[key] for key in attempt.names]
    results = []
    for child in element:
        if (tag := local_name(child)) == "properties":
            names, values = read_properties(child, document)
            attempt.names += names
            attempt.values += values
        elif tag == "property":
            attempt.names.append(child.get("name", ""))
            attempt.values.append(child.get("value", child.text or ""))
        else:
            results.append((tag, child))
    if results or "status" in attributes or "result" in attributes:
        _read_results(attempt, results, {attributes.get(key, "").lower() for key in ("status", "result")}, verbatim)
    return attempt


def id_of(classname: str, name: str) -> str:
    return f"{classname}::{name}" if classname else name


def read_properties(element: Element, document: Document) -> Properties:
    """Those in a `<properties>` element. A value can also be the text of its element."""
    if len(element) == 1 and is_placeholder(element[0]):
        return plain_properties(element[0], document)
    names, values = cast("list[str]", _NAMES(element)), cast("list[str]", _VALUES(element))
    if len(names) == len(values) == len(element):
        return names, values
    return [p.get("name", "") for p in element], [p.get("value", (p.text or "").strip()) for p in element]


def _read_results(attempt: Attempt, results: list[tuple[str, Element]], status: set[str], verbatim: bool) -> None:
    tags = {tag for tag, _ in results}
    messages, details = [], []
    for tag, child in results:
        if tag == "skipped" or tag in _FAILURES or tag in _RERUNS or tag in _FLAKES:
            text = text_of(child, verbatim)
            message = shortened(child.get("message", ""), MAX_MESSAGE)
            if not verbatim:
                message = message.strip() or text.partition("\n")[0].strip() or child.get("type", "")
            messages.append(message)
            details.append(text if verbatim or tag != "skipped" else "")
    if tags & (_FAILURES | _RERUNS) or status & _FAILED:
        attempt.outcome = "failed"
    elif "skipped" not in tags and "run" in status:
        attempt.doubtful = bool(status & _SKIPPED)
    elif "skipped" in tags or status & _SKIPPED:
        could_not_start = "notrun" in status and any(message.startswith(_COULD_NOT_START) for message in messages)
        attempt.outcome = "failed" if could_not_start else "skipped"
    # Both Surefire and nextest write these only for a case that passed in the end.
    attempt.flaky = bool(tags & _FLAKES)
    if attempt.outcome == "failed" or attempt.flaky or verbatim:
        details += [text_of(child, verbatim) for tag, child in results if tag in _OUTPUTS]
    attempt.message = joined(messages, "\n", MAX_MESSAGE)
    attempt.details = joined(details, "\n\n", MAX_DETAILS)


def text_of(element: Element, verbatim: bool = False) -> str:
    """All the text in an element, shortened for display."""
    texts = [shortened(str(text), MAX_DETAILS) for text in element.itertext()]
    return "".join(texts) if verbatim else joined([text.strip("\r\n").rstrip() for text in texts], "\n", MAX_DETAILS)
