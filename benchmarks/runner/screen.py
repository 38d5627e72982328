"""How long `ab` takes on the built-in suite with one kernel 2% slower, beside an earlier release. Needs a GPU.

python -m benchmarks.runner.screen [--release FOLDER] [--only code|scalar] [--warm] [--raw FOLDER]

FOLDER is from `pip install --no-deps --target FOLDER` of the release. In the slower softmax, one program waits for a
number of cycles, which is a scalar argument. Against the plain softmax that is changed code; against a revision that
passes zero, the code is the same. The wait is sized here for each shape and each of those two bases, and the slowdown
that it really gives is measured apart from `ab`.
"""

import argparse
import functools
import itertools
import statistics
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks.runner.project import commit, conclude, in_a_fork, nightbench
from nightbench.git import git
from nightbench_runners import builtin
from nightbench_schemas.ab import AbResult
from nightbench_schemas.units import plural

SLOWDOWN = 0.02
PROCESSES = 4
"""A kernel's time differs a little between processes, so a wait is sized in so many, and checked in as many others."""
BASES = {"code": "plain_softmax", "scalar": "softmax"}
CASE = "bench_triton_softmax[{}x{}-bfloat16]"
CONFIG = """
subject = "nightbench"
[env]
PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1"
OMP_NUM_THREADS = "1"
[suites.tests]
pytest = "-c suite/pytest.ini suite"
[suites.benchmarks]
pytest = "-c suite/pytest.ini suite"
kind = "benchmark"
"""
WAITING = """

CYCLES = {cycles}
plain_softmax = softmax


@triton.jit
def _clock():
    return tl.inline_asm_elementwise("mov.u64 $0, %clock64;", "=l", [], dtype=tl.int64, is_pure=False, pack=1)


@triton.jit(do_not_specialize=["cycles"])
def _waiting_softmax(x, out, cycles, width, block: tl.constexpr):
    start = _clock()
    _softmax(x, out, width, block)
    if tl.program_id(0) == 0:
        now = _clock()
        while now - start < cycles:
            now = _clock()


def softmax(x):
    out = torch.empty_like(x)
    _by_rows(_waiting_softmax, x, out, CYCLES.get(tuple(x.shape), 0))
    return out
"""


def softmax_timer(repo):
    """The suite's shapes, and a function that times one of its softmaxes with a wait, as the suite would."""
    sys.path.insert(0, str(repo))
    import torch
    from suite import _kernels, _problems, triton_ops

    from nightbench_runners.measured.bench import Bench
    from nightbench_runners.measured.calls import build
    from nightbench_runners.measured.plan import Plan

    device = torch.device("cuda")
    bench = Bench(Plan(benchmarks=True, subject="s", rivals=False), device)

    def ms(name, shape, cycles=0):
        _kernels.CYCLES[shape], readings = cycles, {}
        torch.cuda.empty_cache()
        workload = build(triton_ops.triton_softmax, {"shape": shape, "dtype": torch.bfloat16}, str(shape), device)
        bench.run(replace(workload, subject=getattr(_kernels, name)), readings.update, lambda rival: None)
        return readings["s_device_busy_ms"]

    return _problems.ROWS, ms


def size_waits(repo):
    """For each base and shape, the cycles that make the waiting softmax slower by `SLOWDOWN`."""
    import torch

    (shapes, ms), waits = softmax_timer(repo), {}
    for (base, name), shape in itertools.product(BASES.items(), shapes):
        wanted = ms(name, shape) * (1 + SLOWDOWN)
        cycles_a_ms = torch.cuda.clock_rate() * 1000
        cycles = round(wanted * cycles_a_ms)
        for _ in range(2):
            cycles += round((wanted - ms("softmax", shape, cycles)) * cycles_a_ms)
        waits[base, shape] = cycles
    return waits


def measure_slowdowns(repo, waits):
    _, ms = softmax_timer(repo)
    return {(base, shape): ms("softmax", shape, n) / ms(BASES[base], shape) - 1 for (base, shape), n in waits.items()}


def mean_over_processes(function, *arguments):
    results = [in_a_fork(function, *arguments) for _ in range(PROCESSES)]
    return {key: statistics.mean(result[key] for result in results) for key in results[0]}


def make_repository(repo):
    """Tags a base and a head for each of `BASES`. Returns the slowdowns between them, by base and shape."""
    sources = [path for path in Path(builtin.__file__).parent.iterdir() if path.is_file()]
    files = {f"suite/{path.name}": path.read_text().replace(builtin.__name__, "suite") for path in sources}
    commit(repo, "Add the built-in suite", files | {"nightbench.toml": CONFIG})
    git(repo, "tag", "code-base")

    def commit_waits(tag, cycles):
        commit(repo, tag, {"suite/_kernels.py": files["suite/_kernels.py"] + WAITING.format(cycles=cycles)})
        git(repo, "tag", tag)

    commit_waits("scalar-base", {})
    waits = {key: round(cycles) for key, cycles in mean_over_processes(size_waits, repo).items()}
    slowdowns = mean_over_processes(measure_slowdowns, repo, waits)
    for base in BASES:
        commit_waits(f"{base}-head", {shape: waits[each, shape] for each, shape in waits if each == base})
    return slowdowns


def compare(title, *options, repo, base, slowdowns, out, release=None):
    """The seconds that it took, and whether it flagged the softmax's cases and no others."""
    start = time.monotonic()
    nightbench("ab", f"{base}-base", f"{base}-head", "--repo", repo, "--json", out, *options, release=release)
    seconds, cases = time.monotonic() - start, AbResult.model_validate_json(out.read_bytes()).cases
    timed = [case for case in cases if case.kind == "benchmark"]
    planted = {CASE.format(*shape): slowdown for (each, shape), slowdown in slowdowns.items() if each == base}
    print(f"{title}: {seconds:.0f} s; verdicts {dict(Counter(case.verdict for case in cases))}")
    print("  benchmarks by rounds:", dict(sorted(Counter(case.rounds for case in timed).items())))
    for case in timed:
        if (name := case.id.partition("::")[2]) in planted or case.verdict != "unchanged":
            found = f"{case.verdict}, {case.change or 0:+.2%} after {plural(case.rounds, 'round')}"
            print(f"  {name}: planted {planted.get(name, 0):+.2%}; {found}; same kernels: {case.same_kernels}")
    sys.stdout.flush()
    quiet = ("unchanged", "inconclusive")
    flagged = {case.id.partition("::")[2]: case.verdict for case in cases if case.verdict not in quiet}
    return seconds, flagged == dict.fromkeys(planted, "regressed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="also time the release that is installed in this folder")
    parser.add_argument("--only", choices=BASES, help="make only this one of the two comparisons")
    parser.add_argument("--warm", action="store_true", help="a run of the built-in suite has filled Triton's cache")
    parser.add_argument("--raw", type=Path, help="keep the results here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        repo, raw = Path(folder, "repo"), options.raw or Path(folder)
        slowdowns = make_repository(repo)
        if not options.warm:
            nightbench("run", "--repo", repo, "--out", Path(folder, "warm"), "--suite=benchmarks")
        goals, run = {}, functools.partial(compare, repo=repo, slowdowns=slowdowns)
        if options.only != "scalar":
            seconds, exact = run("changed code", base="code", out=raw / "code.json")
            goals["exactly the softmax's cases are flagged"] = exact
            if options.release:
                before, _ = run("the release", base="code", out=raw / "release.json", release=options.release)
                share = seconds / before
                goals[f"it takes a quarter of the release's time or less ({share:.2f})"] = share <= 1 / 4
        if options.only != "code":
            _, exact = run("a scalar argument", "--suite=benchmarks", base="scalar", out=raw / "scalar.json")
            goals["exactly those are flagged when only a scalar argument differs"] = exact
    conclude(goals)


if __name__ == "__main__":
    main()
