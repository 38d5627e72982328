import pytest

from tests.snapshots.helpers import outcomes, read
from tests.snapshots.tables import metrics, times

TABLE = """(M, N, K);hw_roofline;aten_mm-latency;tri-mm-latency;tri-mm-speedup;tri-mm-accuracy
(8, 16, 32);989;0.02;0.01 (±1.5%);2.0;1.0
(16, 16, 32);989;0.04;CUDA OOM;;
(32, 16, 32);989;0.08;0.05;1.6;0.0
average;989;;;1.8;0.5
"""


def test_the_table():
    snapshot = read({"op_gemm_x7_k2m9q.csv": TABLE})
    first = "gemm[M=8,N=16,K=32]"
    assert outcomes(snapshot) == {first: "passed", "gemm[M=16,N=16,K=32]": "failed", "gemm[M=32,N=16,K=32]": "failed"}
    assert (times(snapshot)[first, "tri-mm"], times(snapshot)[first, "aten_mm"]) == (0.01, 0.02)
    assert (snapshot.meta.subject, snapshot.cases.message[1]) == ("tri-mm", "tri-mm: CUDA OOM")


def test_rates_are_judged_where_there_is_no_time():
    snapshot = read({"softmax.csv": "x_val;naive-gbps;triton_softmax-gbps\n256;100.5;400.25\n"})
    assert (metrics(snapshot), snapshot.meta.subject) == ({"gbps": ("GB/s", "higher")}, "triton_softmax")
    assert snapshot.cases.properties[0]["triton_softmax_gbps"] == "400.25"


@pytest.mark.parametrize("nested", [False, True])
def test_the_json(nested):
    content = {
        "tritonbench_add_fwd[x_64-torch_add]_latency": "0.004",
        "tritonbench_add_fwd[x_64-tri]_add-latency": "0.002",
        "tritonbench_add_fwd[x_64-hw_roofline]_": 3352,
        "tritonbench_add_fwd[x_average-torch_add]_latency": None,
        "tritonbench_add_fwd[torch_add]-latency-avg": 0.004,
        "tritonbench_gemm_bwd-pass": 0,
    }
    snapshot = read({"result.json": {"name": "nightly", "metrics": content} if nested else content})
    assert times(snapshot) == {("add_fwd[x_val=64]", "torch_add"): 0.004, ("add_fwd[x_val=64]", "tri-add"): 0.002}
    assert outcomes(snapshot) == {"gemm_bwd": "failed", "add_fwd[x_val=64]": "passed"}
