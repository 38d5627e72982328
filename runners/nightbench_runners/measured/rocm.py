"""What ROCm's activity records need beyond CUPTI's: names for its copies, and a check that none was lost."""

import re
from collections.abc import Iterable, Mapping, Sequence

from nightbench_runners.measured.attribution import AttributionError, Call, Record
from nightbench_runners.measured.samples import median

RELIABLE_FROM = (7, 2, 2)
"""Before this release the tracer can drop kernels, those of graphs above all (ROCm issue 6102)."""
EVENT_TOLERANCE, EVENT_OVERHEAD_MS = 1.1, 0.02
"""Events read a little longer than records even when none is lost, since they include the way to the first kernel."""
GRAPH_GAP_MS = 0.002
"""The host takes no part in a graph, so little idle time is allowed between its kernels."""

_COPY_KERNELS, _FILL_KERNELS = "__amd_rocclr_copy", "__amd_rocclr_fill"
# By the value of `hipMemcpyKind`.
_DIRECTIONS = {"1": "Memcpy HtoD", "2": "Memcpy DtoH", "3": "Memcpy DtoD"}


def may_lose_records(release: str | None) -> bool:
    """Whether this ROCm's records need checking. Those of an unknown release do."""
    return tuple(map(int, re.findall("[0-9]+", release or "")[:3])) < RELIABLE_FROM


def check_complete(recorded: Sequence[Call], by_events: Sequence[Call]) -> None:
    """Raises `AttributionError` if device events around the same call show time that its records do not explain."""
    explained_ms = median([_explained_ms(call) for call in recorded])
    event_ms = median([call.latency_ms for call in by_events])
    if event_ms > explained_ms * EVENT_TOLERANCE + EVENT_OVERHEAD_MS:
        raise AttributionError("device events show more time than ROCm's records, which before 7.2.2 can lack kernels")


def _explained_ms(call: Call) -> float:
    """A lost kernel between two others looks like idle time, which only a call without a graph may have much of."""
    span_ms = call.latency_ms
    if len({record.launch for record in call.records}) < len(call.records):
        span_ms = min(span_ms, (call.busy_ms or 0) + GRAPH_GAP_MS * len(call.records))
    return span_ms + call.copy_ms


def name_transfers(records: Iterable[Record], copy_kinds: Mapping[int, str]) -> list[Record]:
    """ROCm does many copies and fills with kernels of its own. They get the names that CUPTI gives such transfers.

    Only the host's request shows a copy's direction. `copy_kinds` has its `hipMemcpyKind` by launch.
    """
    named = []
    for record in records:
        if record.name.startswith(_COPY_KERNELS):
            record = record._replace(name=_DIRECTIONS.get(copy_kinds.get(record.launch, ""), "Memcpy"), settings=None)
        elif record.name.startswith(_FILL_KERNELS):
            record = record._replace(name="Memset", settings=None)
        named.append(record)
    return named
