"""How well the built-in suite's times repeat across fresh processes, beside `triton.testing.do_bench`. Needs a GPU.

python -m benchmarks.runner.repeatability [--processes 10] [--raw FILE]

The processes are forks of this one, after it has imported torch.
"""

import argparse
import importlib
import itertools
import json
import pkgutil
import statistics
import time
from pathlib import Path

from benchmarks.runner.project import conclude, in_a_fork
from nightbench_verdicts.ab.intervals import passes_screen
from nightbench_verdicts.ab.thresholds import RESOLUTION

METHODS = ("nightbench", "do_bench")
SLOWDOWNS = (0.02, 0.05)


def builtin_workloads(device):
    import torch

    from nightbench_runners import builtin
    from nightbench_runners.measured.calls import build
    from nightbench_runners.measured.workload import DECLARATION

    for module in pkgutil.iter_modules(builtin.__path__):
        for name, factory in vars(importlib.import_module(f"{builtin.__name__}.{module.name}")).items():
            if declared := getattr(factory, "__dict__", {}).get(DECLARATION):
                for shape, dtype in itertools.product(declared.shapes, declared.dtypes):
                    case = f"{name}[{'x'.join(map(str, shape))}-{str(dtype).removeprefix('torch.')}]"
                    torch.cuda.empty_cache()
                    yield case, build(factory, {"shape": shape, "dtype": dtype}, case, device)


def one_process():
    """Each method's reading of each case, and the seconds that it took once the first call was over."""
    import torch
    from triton.testing import do_bench

    from nightbench_runners.measured.bench import Bench
    from nightbench_runners.measured.calls import bind
    from nightbench_runners.measured.plan import Plan

    device = torch.device("cuda")
    found = {method: {} for method in METHODS}
    # do_bench goes first, because launches cost more in a process that has used the profiler.
    for case, workload in builtin_workloads(device):
        call = bind(workload.subject, workload.inputs, backward=workload.backward)
        call()
        torch.cuda.synchronize()
        start = time.perf_counter()
        found["do_bench"][case] = {"ms": do_bench(call, return_mode="median"), "seconds": time.perf_counter() - start}

    start = time.perf_counter()
    bench = Bench(Plan(benchmarks=True, subject="s", rivals=False), device)
    found["start_up"] = time.perf_counter() - start
    for case, workload in builtin_workloads(device):
        readings = {}
        torch.cuda.synchronize()
        start = time.perf_counter()
        bench.run(workload, readings.update, lambda rival: None)
        contended = bench.contended()
        seconds = time.perf_counter() - start - readings["s_first_call_ms"] / 1000
        ms = readings.get("s_device_busy_ms", readings["s_latency_ms"])
        found["nightbench"][case] = {"ms": ms, "seconds": seconds, "contended": contended, **readings}
    return found


def variation(columns):
    """The median, the 90th percentile and the worst of the cases' CVs. A column is one case's readings."""
    each = sorted(statistics.stdev(column) / statistics.mean(column) for column in columns)
    return statistics.median(each), each[int(0.9 * len(each))], each[-1]


def summarise(processes, method):
    columns = [[process[method][case]["ms"] for process in processes] for case in processes[0][method]]
    seconds = statistics.mean(case["seconds"] for process in processes for case in process[method].values())
    median, ninth, worst = variation(columns)
    print(f"| {method} | {median:.2%} | {ninth:.2%} | {worst:.2%} | {seconds * 1000:.0f} ms |")
    return median, seconds


def missed(processes, slowdown):
    """The share of all cases and pairs of processes in which noise hides the slowdown from the screen."""
    return statistics.mean(
        passes_screen(head[case]["ms"] * (1 + slowdown) / base[case]["ms"] - 1, RESOLUTION)
        for base, head in itertools.permutations([process["nightbench"] for process in processes], 2)
        for case in base
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=10)
    parser.add_argument("--raw", type=Path, help="write every reading here")
    options = parser.parse_args()
    processes = []
    for _ in range(options.processes):
        processes.append(in_a_fork(one_process))
        if options.raw:
            options.raw.write_text(json.dumps(processes))

    print(f"{len(processes[0]['nightbench'])} cases, {len(processes)} processes\n")
    print("| method | median CV | 90th percentile | worst | time a case |\n|---|--:|--:|--:|--:|")
    (ours, our_seconds), (theirs, their_seconds) = (summarise(processes, method) for method in METHODS)
    print(f"\nThe timer's start-up, once a process: {statistics.median(each['start_up'] for each in processes):.2f} s")
    for slowdown in SLOWDOWNS:
        print(f"`ab`'s screen passes a {slowdown:.0%} slowdown in {missed(processes, slowdown):.1%} of first rounds")
    conclude(
        {
            "the median CV is 0.5% or less": ours <= 0.005,
            f"it is at least 3 times lower than do_bench's ({theirs / ours:.1f} times)": theirs >= 3 * ours,
            "a case takes no more time": our_seconds <= their_seconds,
        }
    )


if __name__ == "__main__":
    main()
