"""Explains why a file is in none of the known formats."""

import re

from nightbench_snapshots.parsing.xml_input import find_document

ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".7z")

_NAMED_LIKE_RESULTS = re.compile(r"(?<![a-z])(?:bench|junit|test.*\.xml|result.*\.xml)")
_VISIBLE = re.compile(rb"[^\s\0]")
_TAIL = 4096


def diagnose(name: str, data: bytes) -> tuple[str, bool]:
    """The cause, and whether results were probably lost with it.

    A failing job leaves a result file empty, cut short or overwritten with an error page, and that must not pass
    unnoticed. A whole file of some other kind, such as a trace or a `pom.xml`, is harmless.
    """
    base = name.rpartition("/")[2].lower()
    named_like_results = _NAMED_LIKE_RESULTS.search(base) is not None
    if not _VISIBLE.search(data):
        return "the file is empty", True
    if base.endswith(ARCHIVES):
        return "it is not a gzip, zip or tar archive", True
    if (document := find_document(name, data)) and data.find(b">", document.start) >= 0:
        return f"its root element is <{document.root}>, so it is not a JUnit report", named_like_results
    if base.endswith(".xml"):
        return "it is not XML, or is cut off before its first element", True
    whole = data[-_TAIL:].rstrip().endswith((b"}", b"]"))
    return (
        "it is not the whole output of a benchmark tool that Nightbench knows",
        named_like_results or not whole,
    )
