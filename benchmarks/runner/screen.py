"""How long `ab` takes on the built-in suite with one kernel 2% slower, beside an earlier release. Needs a GPU.

python -m benchmarks.runner.screen [--release FOLDER] [--warm] [--raw FOLDER]

FOLDER is from `pip install --no-deps --target FOLDER` of the release. In the slower softmax, one program waits for a
number of cycles that is found here for each shape. That number is a scalar argument, so against a revision that passes
zero, the same slowdown comes with unchanged code.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.runner.project import commit, conclude, nightbench
from nightbench_runners import builtin
from nightbench_schemas.ab import AbResult

SLOWDOWN = 0.02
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
CALIBRATION = """
import json, sys, torch
from nightbench_runners.measured.timer import Timer
from suite import _kernels, _problems

timer = Timer(torch.device("cuda"))
def ms(softmax, x):
    timer.first_call_ms(lambda: softmax(x))
    return timer.measure(timer.warm_up(lambda: softmax(x))).ms
for shape in _problems.ROWS:
    x = torch.randn(shape, dtype=torch.bfloat16, device="cuda")
    wanted = ms(_kernels.plain_softmax, x) * (1 + float(sys.argv[1]))
    cycles_a_ms = torch.cuda.clock_rate() * 1000
    _kernels.CYCLES[shape] = int(wanted * cycles_a_ms)
    for _ in range(3):
        _kernels.CYCLES[shape] += int((wanted - ms(_kernels.softmax, x)) * cycles_a_ms)
print(json.dumps(list(_kernels.CYCLES.items())))
"""


def make_repository(repo):
    """Three commits: the suite as it is, the waiting softmax with no wait, and with its wait."""
    sources = [path for path in Path(builtin.__file__).parent.iterdir() if path.is_file()]
    files = {f"suite/{path.name}": path.read_text().replace(builtin.__name__, "suite") for path in sources}
    kernels = files["suite/_kernels.py"]
    commit(repo, "Add the built-in suite", files | {"nightbench.toml": CONFIG})
    commit(repo, "Let softmax wait", {"suite/_kernels.py": kernels + WAITING.format(cycles={})})
    found = subprocess.check_output([sys.executable, "-c", CALIBRATION, str(SLOWDOWN)], cwd=repo, text=True)
    cycles = {tuple(shape): count for shape, count in json.loads(found.splitlines()[-1])}
    commit(repo, "Make softmax wait", {"suite/_kernels.py": kernels + WAITING.format(cycles=cycles)})


def compare(title, repo, base, out, *options, release=None):
    """The seconds that it took, and whether it flagged the softmax's cases and no others."""
    start = time.monotonic()
    nightbench("ab", base, "main", "--repo", repo, "--json", out, *options, release=release)
    seconds, cases = time.monotonic() - start, AbResult.model_validate_json(out.read_bytes()).cases
    timed = [case for case in cases if case.kind == "benchmark"]
    slowed = {case.id for case in timed if "triton_softmax" in case.id}
    print(f"{title}: {seconds:.0f} s; verdicts {dict(Counter(case.verdict for case in cases))}")
    print("  benchmarks by rounds:", dict(sorted(Counter(case.rounds for case in timed).items())))
    for case in timed:
        if case.id in slowed or case.verdict in ("regressed", "improved"):
            print(f"  {case.id}: {case.verdict}, {case.change:+.2%}, same kernels: {case.same_kernels}", flush=True)
    flagged = {case.id: case.verdict for case in cases if case.verdict not in ("unchanged", "inconclusive")}
    return seconds, bool(slowed) and flagged == dict.fromkeys(slowed, "regressed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="also time the release that is installed in this folder")
    parser.add_argument("--warm", action="store_true", help="a run of the built-in suite has filled Triton's cache")
    parser.add_argument("--raw", type=Path, help="keep the results here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        repo, raw = Path(folder, "repo"), options.raw or Path(folder)
        make_repository(repo)
        if not options.warm:
            nightbench("run", "--repo", repo, "--out", Path(folder, "warm"), "--suite=benchmarks")
        seconds, exact = compare("changed code", repo, "main~2", raw / "code.json")
        goals = {"exactly the softmax's cases are flagged": exact}
        _, exact = compare("a scalar argument", repo, "main~", raw / "scalar.json", "--suite=benchmarks")
        goals["so they are when only a scalar argument differs"] = exact
        if options.release:
            before, _ = compare("the release", repo, "main~2", raw / "release.json", release=options.release)
            goals[f"it takes a quarter of the release's time or less ({seconds / before:.2f})"] = seconds <= before / 4
    conclude(goals)


if __name__ == "__main__":
    main()
