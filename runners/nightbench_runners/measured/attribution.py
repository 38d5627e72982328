"""Which device activity belongs to which call.

The timer launches a marker kernel before and after each call. Records are put in the order in which they were launched,
not in which they ran, so a call owns its kernels whichever thread launched them (autograd has its own) and whichever
stream or graph ran them. The cache flush lies outside the markers, so no kernel is mistaken for it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MARKER = "spin_kernel"
"""The kernel behind `torch.cuda._sleep`."""
HOST_COPIES = ("Memcpy HtoD", "Memcpy DtoH", "Memcpy HtoH", "CopyHostToDevice", "CopyDeviceToHost")
NS_PER_MS = 1e6


class Launch(NamedTuple):
    """How a kernel was launched."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int | None = None
    registers: int | None = None


class Record(NamedTuple):
    """A kernel, copy or fill on the device."""

    launch: int
    """Grows with each launch; the kernels of one graph share it."""
    start_ns: int
    end_ns: int
    name: str
    settings: Launch | None = None


@dataclass(frozen=True)
class Call:
    latency_ms: float
    """From the start of its first kernel to the end of its last."""
    busy_ms: float | None = None
    """The time during which at least one of its kernels ran."""
    kernels: int | None = None
    copy_ms: float = 0
    """Copies from and to the host, which measure the bus and are left out of the other times."""
    records: Sequence[Record] = field(default=(), compare=False)
    """Those that the times are of."""


class AttributionError(Exception):
    """The records do not show the calls that were made."""


def attribute(records: Iterable[Record], calls: int) -> list[Call]:
    groups: list[list[Record]] = []
    markers = 0
    for record in sorted(records, key=lambda record: record[:4]):
        if MARKER in record.name:
            markers += 1
            if markers % 2:
                groups.append([])
        elif markers % 2:
            groups[-1].append(record)
    if markers != 2 * calls:
        raise AttributionError(f"the profiler returned {markers} of {2 * calls} marker records")
    if not all(groups):
        raise AttributionError("a call left no device activity record")
    return [_call(group) for group in groups]


def _call(records: Sequence[Record]) -> Call:
    copies = [record for record in records if record.name.startswith(HOST_COPIES)]
    work = [record for record in records if not record.name.startswith(HOST_COPIES)]
    if not work:
        work, copies = copies, []
    span = max(record.end_ns for record in work) - min(record.start_ns for record in work)
    return Call(span / NS_PER_MS, _covered_ns(work) / NS_PER_MS, len(work), _covered_ns(copies) / NS_PER_MS, work)


def _covered_ns(records: Sequence[Record]) -> int:
    """The length of the union of the records' intervals, so that kernels that overlap count once."""
    covered = reached = 0
    for start, end in sorted((record.start_ns, record.end_ns) for record in records):
        covered += max(0, end - max(start, reached))
        reached = max(reached, end)
    return covered
