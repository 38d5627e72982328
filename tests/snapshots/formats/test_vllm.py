import json

from tests.snapshots.helpers import outcomes, read, readings
from tests.snapshots.tables import metrics, params

RESULT = {
    "date": "20260301-020000",
    "backend": "vllm",
    "model_id": "org/model",
    "num_prompts": 100,
    "request_rate": "inf",
    "max_concurrency": None,
    "completed": 100,
    "request_throughput": 12.5,
    "request_goodput:": None,
    "median_ttft_ms": 40.5,
    "p99_e2e_latency_ms": 900.0,
    "std_e2e_latency_ms": 3.0,
}


def test_rates_and_latencies_are_metrics_of_one_load():
    snapshot = read({"serve.json": RESULT})
    assert outcomes(snapshot) == {"org/model[backend=vllm,num_prompts=100,request_rate=inf]": "passed"}
    lower = dict.fromkeys(("median_ttft_ms", "p99_e2e_latency_ms"), ("ms", "lower"))
    assert (metrics(snapshot), readings(snapshot)) == ({"request_throughput": ("req/s", "higher"), **lower}, {})
    assert (snapshot.cases.properties[0]["median_ttft_ms"], f"{snapshot.meta.date:%F %H}") == ("40.5", "2026-03-01 02")


def test_appended_results_are_a_sweep_and_failed_requests_fail_their_case():
    rows = [RESULT | {"request_rate": 4.0}, RESULT | {"request_rate": 8.0, "completed": 97}]
    snapshot = read({"serve.json": "\n".join(map(json.dumps, rows))})
    assert [params(snapshot, row)["request_rate"] for row in range(2)] == [4, 8]
    assert snapshot.cases.message == ["", "3 of 100 requests failed."]
