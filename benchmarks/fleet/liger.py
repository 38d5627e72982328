"""A real regression: Liger-Kernel's group norm began to spill between releases 0.7.0 and 0.8.0. Needs a GPU.

pip download --no-deps --dest WHEELS liger-kernel==0.7.0; pip download --no-deps --dest WHEELS liger-kernel==0.8.0
python -m benchmarks.fleet.liger WHEELS [--culprit 11] [--out FOLDER]

Each of 16 commits holds one release or the other. A night runs before them and one after, under `serve --local-worker`,
which also fills the compiler's cache.
"""

import argparse
import shutil
import tempfile
import time
import zipfile
from pathlib import Path

from benchmarks.fleet.night import PROJECT, commit, serving, wait
from benchmarks.runner.project import conclude
from nightbench.git import git
from nightbench.jobs import queue_jobs, wait_for
from nightbench_schemas.jobs import NewJob, Worker
from nightbench_schemas.units import format_change

LIMIT_S = 120
CASE = "test_ops::bench_group_norm[128x64x8192-bfloat16]"
CONFIG = """
subject = "liger"
[env]
PYTHONPATH = "$NIGHTBENCH_REPO/src"
[suites.benchmarks]
pytest = "test_ops.py"
kind = "benchmark"
"""
SUITE = """
import torch
from liger_kernel.ops.group_norm import LigerGroupNormFunction
from liger_kernel.ops.layer_norm import LigerLayerNormFunction
from torch.nn.functional import group_norm as torch_group_norm, layer_norm as torch_layer_norm

from nightbench import Workload, workload


def problem(shape, dtype, subject, reference):
    inputs = [torch.randn(size, dtype=dtype) for size in (shape, shape[1], shape[1])]
    return Workload(inputs=inputs, subject=subject, reference=reference, rivals={"torch": reference})


@workload(shapes=[(128, 64, 8192)], dtypes=[torch.bfloat16])
def group_norm(shape, dtype):
    return problem(
        shape,
        dtype,
        lambda x, weight, bias: LigerGroupNormFunction.apply(x, weight, bias, shape[1], 16, 1e-6),
        lambda x, weight, bias: torch_group_norm(x, 16, weight, bias, 1e-6),
    )


@workload(shapes=[(rows, 4096) for rows in (1024, 2048, 4096, 8192, 16384)], dtypes=[torch.bfloat16])
def layer_norm(shape, dtype):
    return problem(
        shape,
        dtype,
        lambda x, weight, bias: LigerLayerNormFunction.apply(x, weight, bias, 1e-6),
        lambda x, weight, bias: torch_layer_norm(x, shape[1:], weight, bias, 1e-6),
    )
"""


def unpack(wheels, version, repo):
    shutil.rmtree(repo / "src", ignore_errors=True)
    with zipfile.ZipFile(next(wheels.glob(f"liger_kernel-{version}-*.whl"))) as wheel:
        wheel.extractall(repo / "src", [name for name in wheel.namelist() if name.startswith("liger_kernel/")])


def night(client):
    if (job := wait_for(client, queue_jobs(client, PROJECT, NewJob()))[0]).state != "done":
        raise SystemExit(job.error)
    print(f"A night took {job.seconds:.0f} s.", flush=True)
    return job


def investigate(client, repo, options):
    deadline = time.monotonic() + options.timeout
    wait(lambda: next(client.pages(Worker, "/workers"), None), deadline)
    client.create_project(PROJECT)
    night(client)
    commits = {}
    for number in range(1, 17):
        if number == options.culprit:
            unpack(options.wheels, "0.8.0", repo)
        (repo / "CHANGES").write_text(f"{number}\n")
        commits[commit(repo, f"Change {number}")] = number
    job = night(client)
    report = client.request("GET", f"/runs/{job.run_id}/report").json()
    case = next(case for case in report["cases"] if case["id"] == CASE)
    print(f"{case['verdict']}: {case['reason']}", *(finding["title"] for finding in report["findings"]), sep="\n")
    if case["verdict"] != "regressed":
        return {"the group norm is `regressed`": False}

    def investigated():
        finding = next(finding for finding in client.findings(PROJECT) if CASE in finding.cases)
        return finding if finding.investigation and finding.investigation.ended_at else None

    finding = wait(investigated, deadline)
    found = finding.investigation
    if options.out:
        (options.out / "finding.json").write_text(finding.model_dump_json(indent=1))
    for step in found.steps:
        what = f"{step.kind} {commits[step.commit]} by {step.method}"
        print(f"  {what}: {step.result} {format_change(step.change)}, {step.seconds:.1f} s")
    print(found.summary)
    said, seconds = finding.model_dump_json(), (found.ended_at - job.ended_at).total_seconds()
    return {
        "the group norm is `regressed`": True,
        "its finding names the kernel and the spill": "_group_norm_forward_kernel" in said and "spills" in said,
        "it is confirmed and pinned": (found.state, commits.get(found.commit)) == ("confirmed", options.culprit),
        f"within {LIMIT_S} s of the night's end ({seconds:.0f} s)": seconds <= LIMIT_S,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheels", type=Path)
    parser.add_argument("--culprit", type=int, choices=range(1, 17), default=11, help="the first commit with 0.8.0")
    parser.add_argument("--timeout", type=float, default=900, help="in seconds")
    parser.add_argument("--out", type=Path, help="keep the finding and the service's log in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder, "repo")
        unpack(options.wheels, "0.7.0", repo)
        (repo / "nightbench.toml").write_text(CONFIG)
        (repo / "test_ops.py").write_text(SUITE)
        git(repo, "init", "--quiet", "--initial-branch=main")
        commit(repo, "Start")
        with serving(repo, Path(folder), options.out) as client:
            goals = investigate(client, repo, options)
    conclude(goals)


if __name__ == "__main__":
    main()
