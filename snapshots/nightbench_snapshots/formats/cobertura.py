"""The totals of a Cobertura coverage report."""

from contextlib import suppress

from lxml import etree

from nightbench_schemas.limits import Limits
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.summary import Coverage
from nightbench_snapshots.parsing.json_input import number
from nightbench_snapshots.parsing.numerals import normalise_number
from nightbench_snapshots.parsing.xml_input import BrokenXmlError, Document, Element, local_name, stream

ROOT = "coverage"


def read_cobertura(document: Document, limits: Limits) -> Snapshot:
    """The totals stand on the root element, so the rest of the file is not read."""
    with suppress(BrokenXmlError):
        for _, element in stream(document, limits, marks=[ROOT], whole=()):
            if local_name(element) == ROOT:
                if (coverage := _totals(element)) != Coverage():
                    return Snapshot(coverage=coverage)
                break
    return Snapshot(warnings=[f"{document.name}: it holds no Cobertura totals, and was ignored."])


def _totals(root: Element) -> Coverage:
    def count(name: str) -> int | None:
        value = number(root.get(name))
        return int(value) if value is not None and 0 <= value < 2**53 else None

    def rate(name: str, covered: int | None, valid: int | None) -> float | None:
        # coverage.py writes a branch rate of 0 when it did not measure branches.
        if valid == 0:
            return None
        value = number(normalise_number(root.get(name, ""), "," if "," in root.get(name, "") else "."))
        if value is None and covered is not None and valid:
            value = covered / valid
        return value if value is not None and 0 <= value <= 1 else None

    lines, branches = ((count(f"{what}-covered"), count(f"{what}-valid")) for what in ("lines", "branches"))
    return Coverage(
        line_rate=rate("line-rate", *lines),
        branch_rate=rate("branch-rate", *branches),
        lines_covered=lines[0],
        lines_valid=lines[1],
        branches_covered=branches[0],
        branches_valid=branches[1],
    )


def write_cobertura(coverage: Coverage) -> bytes:
    totals = {name.replace("_", "-"): str(value) for name, value in coverage.model_dump(exclude_none=True).items()}
    return etree.tostring(etree.Element(ROOT, totals), xml_declaration=True, encoding="utf-8")
