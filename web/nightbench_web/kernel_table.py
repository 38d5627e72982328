"""The rows of a case's table of kernels."""

from dataclasses import dataclass

from nightbench_schemas.api import CaseDetail
from nightbench_schemas.kernels import Kernel, parse_kernels, shares_of_time
from nightbench_schemas.metrics import KERNELS, UNNAMED
from nightbench_schemas.report import CaseReport

MOST_KERNELS = 40


@dataclass(frozen=True)
class KernelRow:
    side: str
    """`Before` or `After`, or empty in a table of one run."""
    kernel: Kernel | None
    share: float | None


@dataclass(frozen=True)
class KernelGroup:
    """One launch of the call, with a row for each side."""

    name: str
    changed: list[str]
    rows: list[KernelRow]


@dataclass(frozen=True)
class KernelTable:
    groups: list[KernelGroup]
    """Those that changed first, and then the longest."""
    compared: bool
    left_out: int


def kernel_table(case: CaseDetail, subject: str | None) -> KernelTable | None:
    """The kernels beside the base's where the report has both, or else those of this run."""
    if case.report.kernels:
        return compared_kernels(case.report)
    reading = case.readings.get(case.report.implementation or subject or UNNAMED) or case.readings.get(UNNAMED, {})
    kernels = parse_kernels(str(reading.get(KERNELS, "[]")))
    shares = zip(kernels, shares_of_time(kernels), strict=True)
    return _table([KernelGroup(one.name, [], [KernelRow("", one, share)]) for one, share in shares], compared=False)


def compared_kernels(report: CaseReport) -> KernelTable | None:
    pairs = report.kernels
    shares = shares_of_time([pair.before for pair in pairs]), shares_of_time([pair.after for pair in pairs])
    groups = [
        KernelGroup(
            pair.label, pair.changed, [KernelRow("Before", pair.before, old), KernelRow("After", pair.after, new)]
        )
        for pair, old, new in zip(pairs, *shares, strict=True)
    ]
    return _table(groups, compared=True)


def _table(groups: list[KernelGroup], *, compared: bool) -> KernelTable | None:
    groups.sort(key=lambda group: (not group.changed, -max(row.share or 0 for row in group.rows)))
    return KernelTable(groups[:MOST_KERNELS], compared, len(groups[MOST_KERNELS:])) if groups else None
