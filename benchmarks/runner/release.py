"""The built-in suite's identities, times and duration, beside an earlier release on the same card. Needs a GPU.

python -m benchmarks.runner.release FOLDER [--processes 10] [--nights 2]

FOLDER is from `pip install --no-deps --target FOLDER` of the release. The two take turns. The processes that time the
subjects are forks of this one, after it has imported torch; the nights are whole runs of `nightbench run`.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.runner.project import conclude, in_a_fork, nightbench
from benchmarks.runner.repeatability import builtin_workloads, variation


def one_process(release):
    """Each case's properties."""
    sys.path[:0] = [str(release)] if release else []
    import torch

    from nightbench_runners.measured.bench import Bench
    from nightbench_runners.measured.plan import Plan

    device, found = torch.device("cuda"), {}
    bench = Bench(Plan(benchmarks=True, subject="s", rivals=False), device)
    for case, workload in builtin_workloads(device):
        bench.run(workload, found.setdefault(case, {}).update, lambda rival: None)
    return found


def night(release):
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        nightbench("run", "--repo", folder, "--out", Path(folder, "out"), release=release)
        return time.monotonic() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path)
    parser.add_argument("--processes", type=int, default=10)
    parser.add_argument("--nights", type=int, default=2)
    parser.add_argument("--raw", type=Path, help="write every reading here")
    options = parser.parse_args()
    versions = {"this one": None, "the release": options.release.resolve()}
    processes, nights = {name: [] for name in versions}, {name: [] for name in versions}
    for _ in range(options.processes):
        for name, release in versions.items():
            processes[name].append(in_a_fork(one_process, release))
        if options.raw:
            options.raw.write_text(json.dumps(processes))
    for _ in range(options.nights):
        for name, release in versions.items():
            nights[name].append(night(release))

    cases, times, spreads = list(processes["this one"][0]), {}, {}
    print("| | median CV | 90th percentile | worst | a night |\n|---|--:|--:|--:|--:|")
    for name in versions:
        times[name] = [[process[case]["s_device_busy_ms"] for process in processes[name]] for case in cases]
        spreads[name] = variation(times[name])
        print(f"| {name} |", *(f"{each:.2%} |" for each in spreads[name]), f"{statistics.mean(nights[name]):.1f} s |")
    shifts = [statistics.mean(now) / statistics.mean(then) - 1 for now, then in zip(*times.values(), strict=True)]
    low, *_, high = statistics.quantiles(shifts, n=20)
    print(f"Against the release, the median case reads {statistics.median(shifts):+.2%}; nine in ten lie between")
    print(f"{low:+.2%} and {high:+.2%}, and all between {min(shifts):+.2%} and {max(shifts):+.2%}.")
    identities = [{process[case].get("s_code_id") for process in processes["this one"]} for case in cases]
    steady = sum(len(found) == 1 and None not in found for found in identities)
    longer = statistics.mean(nights["this one"]) / statistics.mean(nights["the release"]) - 1
    conclude(
        {
            f"every case has one identity in all processes ({steady} of {len(cases)})": steady == len(cases),
            "the median CV is no worse": spreads["this one"][0] <= spreads["the release"][0],
            f"a night takes at most 10% longer ({longer:+.0%})": longer <= 0.1,
        }
    )


if __name__ == "__main__":
    main()
