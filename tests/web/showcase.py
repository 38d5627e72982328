"""A project in which every page has something to show, and every text that a user can write holds markup."""

from datetime import timedelta

from nightbench_schemas.meta import Commit, Meta
from nightbench_schemas.summary import Coverage
from nightbench_snapshots.build import SnapshotBuilder
from tests.support.nights import FIRST_NIGHT, OPS, bench_id, check_id, commit, sha
from tests.support.servers import wait_until

MARKUP = "<i id=injected onclick=alert(1)>x</i></script>&amp;\"'"
ODD_CASE = f"odd.ids::test_odd[a/../b c#d%20e?f&g=h+{MARKUP}]"
FORMULA_CASE = "=cmd|' /C calc'!A0::test_formula"
RIVAL = "<b>fast</b>%{x}"
H200, MI300X = "NVIDIA H200", "AMD Instinct MI300X"
SLOWING = Commit(sha=sha("slowing"), parents=[sha(6)], subject=f"Retile {MARKUP}", author=MARKUP, paths=["ops/gemm.py"])
PRESENCE = {"name": f"bench {MARKUP}", "testbed": H200, "devices": ["0", "1"], "version": "0.1.0"}


def showcase_night(number, *, slow=None, failing=(), flaky=(), gpu=H200, driver="580.1", commits=None, **meta):
    """Like `tests.support.nights.night`, with work, compiler passes, coverage and odd names."""
    builder, slow, wobble = SnapshotBuilder(), slow or {}, 1 + 0.001 * (number % 3)
    timed = {bench_id(op): op for op in OPS} | {ODD_CASE: f"odd {MARKUP}", FORMULA_CASE: "+unchecked"}
    for place, (case_id, op) in enumerate(timed.items()):
        time = 0.004 * 2**place * (1.3 if gpu == MI300X else 1)
        properties = {
            "op": op,
            "ours_latency_ms": time * slow.get(op, 1) * wobble,
            "ours_flops": time * 4e11 / 1.8**place,
            "ours_bytes": time * 3e8 * (1 + place),
            "ours_dtype": "float16",
            f"{RIVAL}_latency_ms": time * (0.5 if op == "topk" else 1.2) * wobble,
            f"{RIVAL}_ratio": 1.2,
            "shape": MARKUP,
        }
        builder.add(case_id, "benchmark", "passed", properties=properties)
    for op in OPS:
        properties = {"op": op, "max_abs_err": 1e-3}
        if op in failing or op in flaky:
            message = f"AssertionError: {op} is wrong {MARKUP}"
            details, rerun = f"Traceback {MARKUP}\nE {message}", {"reproduce": f"nightbench run --case {op}"}
            builder.add(check_id(op), "test", "failed", message=message, details=details, properties=rerun)
        if op not in failing:
            builder.add(check_id(op), "test", "passed", properties=properties)
    for name, time in (("LowerTileOp", 80), ("LayoutInference", 30), (f"Simplify {MARKUP}", 5)):
        time *= slow.get(name, 1) * wobble
        properties = {"compile_self_ms": time, "compile_inclusive_ms": time + 10}
        builder.add(f"compile.matmul::{name}", "compile", "passed", properties=properties)
    defaults = {
        "commit": sha(number),
        "date": FIRST_NIGHT + timedelta(days=number),
        "environment": {"gpu": gpu, "driver": driver, "power_limit_w": 700, "host": MARKUP},
        "packages": {"torch": "2.13.0", MARKUP: driver},
    }
    snapshot = builder.build(Meta(**defaults | meta), [commit(number, number - 1)] if commits is None else commits)
    snapshot.coverage = Coverage(line_rate=0.7 + number % 10 / 100, branch_rate=0.5, lines_valid=1000)
    return snapshot


def fill(api, project="showcase", run_tasks=lambda: None):
    """Returns the ids of runs and findings, by what is special about each. The fourth night is missing."""
    release = {"matrix": [{"testbeds": [H200, "NVIDIA B200"]}], "last": sha(5)}
    api.post("/projects", {"name": project, "settings": {"release": release}})
    api.post("/workers/presence", PRESENCE | {"projects": [project]})
    ids = {}
    for number in (1, 2, 3, 5, 6):
        quiet = showcase_night(
            number, flaky=["conv"] if number in (2, 5) else (), driver="580.1" if number < 5 else "590.2"
        )
        ids[number] = api.upload(quiet, project, imported=True)
    ids["amd"] = api.upload(showcase_night(6, gpu=MI300X), project, imported=True)
    ids["branch"] = api.upload(
        showcase_night(40, commits=[commit(40, 5)]), project, branch=f"try/{MARKUP}", imported=True
    )
    change = showcase_night(50, slow={"topk": 3}, commits=[commit(50, 5)])
    ids["pull"] = api.upload(change, project, pr=12, branch=MARKUP, merge_base=sha(5), imported=True)
    slow = {"gemm": 2, f"odd {MARKUP}": 1.5, "LowerTileOp": 2}
    bad = showcase_night(7, slow=slow, failing=["relu"], driver="590.2", commits=[commit(7, "slowing"), SLOWING])
    ids["bad"] = api.upload(bad, project, note=f"Sample {MARKUP}", run_url="javascript:alert(1)")
    listed = api.get(f"/projects/{project}/findings")["items"]
    for name, case_id in (("regression", bench_id("gemm")), ("failure", check_id("relu")), ("odd", ODD_CASE)):
        ids[name] = next(finding["id"] for finding in listed if case_id in finding["cases"])
    api.post(f"/projects/{project}/findings/{ids['failure']}/triage", {"action": "acknowledge", "note": MARKUP})
    _investigate(api, project, ids["regression"], run_tasks)
    return ids


def claim(api, project, name):
    """The lease, and the job that a worker is given; None if there is none."""
    lease, worker = sha(f"{project} {name}")[:32], PRESENCE | {"projects": [project]}
    api.post("/workers/presence", worker)
    return lease, api.post("/workers/claim", {"worker": worker, "device": "0", "lease": lease})["order"]


def _investigate(api, project, finding_id, run_tasks):
    """Answers A/B jobs as a worker would, until the regression is pinned to its commit."""

    def work():
        run_tasks()
        if (api.get(f"/projects/{project}/findings/{finding_id}")["investigation"] or {}).get("commit"):
            return True
        lease, order = claim(api, project, len(api.get(f"/projects/{project}/jobs", state="done")["items"]))
        if order:
            slower = {"verdict": "regressed", "change": 1}
            seen = {case: {"verdict": "broke"} if case == check_id("relu") else slower for case in order["cases"]}
            cases = [{"id": case, "base_outcome": "passed", **fields} for case, fields in seen.items()]
            result = {"base": order["base"], "head": order["commit"], "cases": cases}
            ending = {"lease": lease, "outcome": "done", "result": result, "seconds": 40, "log": f"ab {MARKUP}\ndone"}
            api.post(f"/projects/{project}/jobs/{order['job']}/end", ending)
        return False

    wait_until(work, "the investigation")
