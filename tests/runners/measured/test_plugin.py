import re

import pytest
import torch

from nightbench_runners.measured.workload import workload
from tests.runners.projects import QUICK, rows, run
from tests.support.shared_data import ROOT

CONFIG = f"""
subject = "ours"
{QUICK}
[suites.tests]
pytest = "test_ops.py"
[suites.bench]
pytest = "test_ops.py"
kind = "benchmark"
"""
HEAD = "import os, pytest, torch\nfrom nightbench_runners.measured.workload import Workload, workload\n"
OPS = (
    HEAD
    + """
def absent(x): import no_such_library
def raising(x): raise ValueError("unsupported shape\\nmore")
def crashing(x): os.abort()

@workload(shapes=[(4096, 4096)], cpu_shapes=[(4, 8)], dtypes=[torch.float16, torch.float32], op="Relu")
def relu(shape, dtype):
    x = torch.randn(shape, dtype=dtype)
    rivals = dict(absent=absent, raising=raising, clamp=lambda x: x.clamp(min=0))
    return Workload(inputs=[x], subject=torch.relu, reference=torch.relu, rivals=rivals, flops=32, bytes=2 * x.nbytes)

@workload()
def beside_a_crash():
    return Workload(inputs=[torch.ones(2)], subject=torch.sin, reference=torch.sin, rivals=dict(crashing=crashing))

@workload(tier="experimental")
def wrong():
    return Workload(inputs=[torch.ones(2)], subject=torch.cos, reference=torch.sin)

def test_ordinary(): pass
"""
)


def test_one_declaration_serves_both_suites_and_rivals_fail_alone(tmp_path):
    snapshot = run(tmp_path, CONFIG, {"test_ops.py": OPS}, devices=["cpu"])
    cases = rows(snapshot)
    names = ["relu[4x8-float16]", "relu[4x8-float32]", "beside_a_crash", "wrong"]
    assert {name for name, row in cases.items() if row["kind"] == "benchmark"} == {f"bench_{name}" for name in names}
    assert {name for name, row in cases.items() if row["kind"] == "test"} == {
        f"test_{name}" for name in [*names, "ordinary"]
    }
    assert [name for name, row in cases.items() if row["outcome"] != "passed"] == ["test_wrong"]
    assert snapshot.meta.environment["torch"] == torch.__version__

    relu = cases["bench_relu[4x8-float16]"]
    expected = {
        "op": "Relu",
        "op_module": "torch",
        "params": '{"shape_0":4,"shape_1":8,"dtype":"float16"}',
        "ours_timing": "wall-clock",
        "ours_dtype": "float16",
        "ours_bytes": "128",
    }
    assert relu.items() >= expected.items()
    time = float(relu["ours_latency_ms"])
    assert float(relu["ours_latency_p10_ms"]) <= time <= float(relu["ours_latency_p90_ms"])
    assert float(relu["ours_tflops"]) == pytest.approx(32 / time / 1e9, rel=1e-4)
    assert float(relu["clamp_ratio"]) == pytest.approx(float(relu["clamp_latency_ms"]) / time, rel=1e-4)
    assert float(relu["ours_first_call_ms"]) > 0
    assert relu["absent_unavailable"] == "ModuleNotFoundError: No module named 'no_such_library'"
    assert relu["raising_error"] == "ValueError: unsupported shape"
    assert "ours_unverified" not in relu

    assert cases["bench_beside_a_crash"]["crashing_error"] == "The process crashed with SIGABRT"
    assert float(cases["bench_beside_a_crash"]["ours_latency_ms"]) > 0
    assert cases["bench_wrong"].items() >= {"ours_unverified": "its check failed", "tier": "experimental"}.items()
    assert float(cases["test_wrong"]["max_abs_err"]) == pytest.approx(0.301)


@pytest.fixture
def plain_pytest(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def start(source, *arguments):
        pytester.makepyfile(test_ops=source)
        return pytester.runpytest_inprocess("-p", "nightbench_runners.measured.plugin", "--strict-markers", *arguments)

    return start


def test_the_example_in_the_docs_is_checked_by_plain_pytest_and_timed_on_request(plain_pytest):
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "suites.md").read_text(), re.DOTALL)[1]
    source = source.replace("from mylib import rms_norm as my_rms_norm", "my_rms_norm = lambda x, w: reference(x, w)")
    plain_pytest(source).assert_outcomes(passed=2)
    plain_pytest(source, "--nightbench-bench").stdout.fnmatch_lines(["*bench_rms_norm*  subject * ms  torch * ms"])


def test_fixtures_and_marks_work_and_both_suites_see_the_same_inputs(plain_pytest, pytester):
    source = f"""{HEAD}
@pytest.fixture
def size(): return 3

@workload()
@pytest.mark.parametrize("scale", [2, pytest.param(0, marks=pytest.mark.skip)])
def scaled(size, scale):
    x = torch.randn(size) * scale
    with open("inputs", "a") as file: print(x.tolist(), file=file)
    return Workload(inputs=[x], subject=torch.neg, reference=torch.neg)
"""
    for arguments in ([], ["--nightbench-bench"]):
        plain_pytest(source, *arguments).assert_outcomes(passed=1, skipped=1)
    checked, timed = (pytester.path / "inputs").read_text().splitlines()
    assert checked == timed


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("@workload()\ndef a(): pass", "a must return a Workload, and returned NoneType"),
        ("def test_a(): pass\n@workload()\ndef a(): pass", "needs the name test_a, which is taken"),
        ("class TestA:\n @workload()\n def a(self): pass", "must be declared outside any class"),
    ],
)
def test_a_wrong_declaration_is_explained(plain_pytest, source, said):
    assert said in plain_pytest(HEAD + source).stdout.str()


def test_an_unknown_tier_is_refused():
    with pytest.raises(ValueError, match="'weekly' is not one of"):
        workload(tier="weekly")
