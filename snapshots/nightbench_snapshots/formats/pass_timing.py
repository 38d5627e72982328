"""TileLang's pass-timing reports, found in logs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import median

from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.parsing.text import one_line

TITLE = b"TileLang Pass Timing Report"

_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,40}m")
# Nothing is anchored to the start of a line, where CI systems put a time stamp and launchers a rank.
_KERNEL = re.compile(r"Context:.*?\bkernel=([^,\s]+)")
_THRESHOLD = re.compile(r"\(inclusive threshold: ([\d.]+) ?ms\)")
_TIMES = re.compile(r" (\d{1,9}\.\d{1,9})s +(\d{1,9}\.\d{1,9})s +[\d.]+% +[\d.]+%\s*$")
_NAME = re.compile(r"(?<![^\s\]])\d+  +([^\s(\d][^\s(]*)(?:\(.*)?\s*$")
_LINE = re.compile(rb"[^\r\n]+")
_LONGEST_LINE = 1000


@dataclass
class Report:
    """One compilation of one kernel."""

    kernel: str = "unknown"
    threshold_ms: str | None = None
    passes: dict[str, list[float]] = field(default_factory=dict)
    """By name: the inclusive and the self time in ms, summed over the times that the pass ran."""
    decimals: int = 0
    """Of the times in ms."""
    whole: bool = False


def find_reports(log: bytes) -> Iterator[Report]:
    start = log.find(TITLE)
    while start >= 0:
        following = log.find(TITLE, start + 1)
        yield _report(line[0] for line in _LINE.finditer(log, start, following if following >= 0 else len(log)))
        start = following


def _report(lines: Iterable[bytes]) -> Report:
    report = Report()
    in_table, rules = False, 0
    for raw in lines:
        line = _COLOUR.sub(b"", raw[:_LONGEST_LINE]).decode(errors="replace")
        if not in_table:
            if kernel := _KERNEL.search(line):
                report.kernel = one_line(kernel[1])
            elif threshold := _THRESHOLD.search(line):
                report.threshold_ms = threshold[1]
            in_table = "Pass Name" in line
        elif (times := _TIMES.search(line)) and (name := _NAME.search(line, 0, times.start())):
            sums = report.passes.setdefault(name[1], [0.0, 0.0])
            sums[0] += float(times[1]) * 1000
            sums[1] += float(times[2]) * 1000
            report.decimals = max(report.decimals, len(times[1].partition(".")[2]) - 3)
        elif "-" * 20 in line and (rules := rules + 1) == 2:
            # One rule is under the column names, and the next under the last pass.
            report.whole = True
            break
    return report


def read_reports(reports: Iterable[Report]) -> Snapshot:
    """A case for each kernel and pass.

    The median is taken over a kernel's compilations, so that compiling it more often does not look slower.
    """
    found: dict[tuple[str, str], list[Report]] = {}
    for report in reports:
        for name in report.passes:
            found.setdefault((report.kernel, name), []).append(report)
    builder = SnapshotBuilder()
    for (kernel, name), group in found.items():
        inclusive, own = (median(report.passes[name][index] for report in group) for index in (0, 1))
        decimals = max(report.decimals for report in group)
        properties = {
            "compile_inclusive_ms": f"{inclusive:.{decimals}f}",
            "compile_self_ms": f"{own:.{decimals}f}",
            "n_samples": str(len(group)),
        }
        if threshold := group[0].threshold_ms:
            properties["threshold_ms"] = threshold
        builder.add(f"compile.{kernel}::{name}", "compile", "passed", properties=properties)
    return builder.build(rounding="as-written")
