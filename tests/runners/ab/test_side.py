import pytest

from nightbench_runners.ab.side import _typical
from nightbench_runners.results import Result


@pytest.mark.parametrize("subject", ["cute", "cute,triton", "cu*"])
def test_a_case_keeps_its_median_round_and_the_rivals_of_its_first(subject):
    rounds = [{"cute_latency_ms": time, "triton_latency_ms": time} for time in ("2", "3", "1")]
    rounds[0]["torch_latency_ms"] = "90"
    [kept] = _typical([Result("ops::gemm", "benchmark", "passed", properties=one) for one in rounds], subject)
    assert kept.properties == {"cute_latency_ms": "2", "triton_latency_ms": "2", "torch_latency_ms": "90"}
