"""The distinct kernels of the timed calls, as the properties `kernels` and `code_id`."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from nightbench_runners.measured.attribution import NS_PER_MS, Call, Launch
from nightbench_runners.measured.cubin import short_hash
from nightbench_runners.measured.samples import median
from nightbench_runners.measured.tracer import Tracer

TRANSFERS = ("Memcpy", "Memset")
"""The driver does these with no code of the library's."""
LONGEST_NAME = 500
MOST_KERNELS = 100
"""A whole model can launch thousands. The slowest are listed, and `code_id` covers all."""


def describe_kernels(calls: Sequence[Call], tracer: Tracer) -> dict[str, str]:
    """Has no `code_id` unless every kernel's code is known, since equal ids must mean equal code."""
    durations: dict[tuple[str, Launch | None], list[int]] = defaultdict(list)
    for call in calls:
        for record in call.records:
            durations[record.name, record.settings].append(record.end_ns - record.start_ns)
    if not durations:
        return {}
    kernels = [_kernel(name, launch, each, len(calls), tracer) for (name, launch), each in durations.items()]
    shortest = sorted((kernel["ms"] for kernel in kernels), reverse=True)[:MOST_KERNELS][-1]
    listed = [kernel for kernel in kernels if kernel["ms"] >= shortest][:MOST_KERNELS]
    properties = {"kernels": json.dumps(listed, separators=(",", ":"))}
    if tracer.cupti and all("code" in kernel or kernel["name"].startswith(TRANSFERS) for kernel in kernels):
        properties["code_id"] = short_hash(json.dumps(sorted(map(_identity, kernels))).encode())
    return properties


def _kernel(name: str, launch: Launch | None, durations_ns: list[int], calls: int, tracer: Tracer) -> dict[str, Any]:
    count = len(durations_ns) / calls
    kernel: dict[str, Any] = {"name": _listed_name(name)}
    if launch:
        key = name, launch.grid, launch.block
        kernel |= {"code": tracer.code(key), **launch._asdict(), "local_bytes": tracer.local_bytes(key)}
    kernel["calls"] = int(count) if count.is_integer() else round(count, 2)
    kernel["ms"] = float(f"{median(durations_ns) * count / NS_PER_MS:.4g}")
    return {field: value for field, value in kernel.items() if value is not None}


def _listed_name(name: str) -> str:
    """The same whether the record came from CUPTI or from torch's profiler, whose `Memset` is `Memset (Device)`."""
    if name.startswith(TRANSFERS):
        return name.partition(" (")[0]
    return (torch._C._demangle(name) if name.startswith("_Z") else name)[:LONGEST_NAME]


def _identity(kernel: dict[str, Any]) -> str:
    settings = [kernel.get(field) for field in ("grid", "block", "shared_bytes")]
    return json.dumps([kernel.get("code", kernel["name"]), *settings, round(kernel["calls"])])
