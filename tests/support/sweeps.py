"""Made-up nights of one op that is swept over a size, with a rival, throughput and memory."""

import json
from datetime import timedelta

from nightbench_schemas.meta import Meta
from nightbench_schemas.metrics import Metric
from nightbench_snapshots.build import SnapshotBuilder
from tests.support.nights import FIRST_NIGHT, commit, sha

SIZES = (256, 1024, 4096)


def sweep_id(size, dtype="fp16"):
    return f"bench::gemm[{size}-{dtype}]"


def sweep_night(number, *, speedup=1, memory=1, **meta):
    """`size / 1024` ms and `size` MB; the rival takes twice and four times that. `speedup` is for the largest."""
    builder = SnapshotBuilder()
    builder.declare(["memory"])
    for dtype in ("fp16", "fp32"):
        for size in SIZES:
            faster = speedup if (size, dtype) == (SIZES[-1], "fp16") else 1
            properties = {"op": "gemm", "params": json.dumps({"M": size, "dtype": dtype})}
            properties |= {"ours_latency_ms": size / 1024 / faster, "torch_latency_ms": size / 512}
            properties |= {"ours_flops": size * 1e7, "torch_flops": size * 1e7}
            properties |= {"ours_memory": size * memory, "torch_memory": size * 4}
            builder.add(sweep_id(size, dtype), "benchmark", "passed", properties=properties)
    defaults = {"commit": sha(number), "date": FIRST_NIGHT + timedelta(days=number), "subject": "ours"}
    defaults |= {"metrics": {"memory": Metric(unit="MB")}, "environment": {"gpu": "NVIDIA H200"}}
    return builder.build(Meta(**defaults | meta), [commit(number, number - 1)])
