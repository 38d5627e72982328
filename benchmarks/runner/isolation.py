"""Whether faults cost one case each on a real card, and whether a second process on it is noticed. Needs a GPU.

python -m benchmarks.runner.isolation
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.runner.project import commit, conclude, nightbench
from nightbench_snapshots.read import read_path

CONFIG = """
subject = "ours"
[suites.faults]
pytest = "test_faults.py"
kind = "benchmark"
case_timeout = 5
"""
FAULTS = """
import ctypes
import torch
from nightbench import Workload, workload

def segfault(x):
    ctypes.string_at(0)

def hang(x):
    while True:
        torch.cuda._sleep(2 * 10**10)
        torch.cuda.synchronize()

def device_assert(x):
    return x[torch.tensor([len(x)], device=x.device)]

STEPS = ["before", segfault, "second", hang, "third", device_assert, "faulty_rival", "after"]

@workload(shapes=STEPS)
def step(shape):
    return Workload(
        inputs=[torch.randn(2**20)],
        subject=shape if callable(shape) else torch.sin,
        reference=torch.sin,
        rivals={"theirs": device_assert if shape == "faulty_rival" else torch.cos},
    )
"""
STRANGER = """
import torch
x = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
x @ x
print(flush=True)
while True:
    x @ x
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        repo, out = Path(folder, "repo"), Path(folder, "out")
        commit(repo, "Add faults", {"nightbench.toml": CONFIG, "test_faults.py": FAULTS})
        nightbench("run", "--repo", repo, "--out", out)
        alone = read_path(out)
        with subprocess.Popen([sys.executable, "-c", STRANGER], stdout=subprocess.PIPE) as stranger:
            try:
                stranger.stdout.readline()
                nightbench("run", "--repo", repo, "--out", out, "--case", "test_faults::bench_step[before]")
            finally:
                stranger.kill()
        shared = read_path(out)

    cases, readings = alone.cases, alone.readings
    for case, outcome, message in zip(cases.id, cases.outcome, cases.message, strict=True):
        print(f"{outcome:<7} {case}  {message}")
    print("Alone:", alone.meta.disturbed, "\nBeside a second process:", shared.meta.disturbed)
    faults = [properties["fault"] for properties in cases.properties if "fault" in properties]
    timed = [
        name for name, ms in zip(readings.implementation, readings.number("device_busy_ms"), strict=True) if ms > 0
    ]
    conclude(
        {
            "the three faults are reported as what they are": faults == ["crash", "hang", "device_fault"],
            "the other five cases pass, with their times": cases.outcome.count("passed") == timed.count("ours") == 5,
            "a rival's device fault is the rival's": sum(map(bool, readings.text("error"))) == 1,
            "the run that had the card alone is not disturbed": not alone.meta.disturbed,
            "the other is, by the check before it and by the timer": len(shared.meta.disturbed) == 2,
        }
    )


if __name__ == "__main__":
    main()
