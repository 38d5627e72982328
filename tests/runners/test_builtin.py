from nightbench_snapshots.read import read_path
from tests.runners.projects import rows


def test_the_builtin_suite_checks_and_times_every_family_on_a_cpu(tmp_path, nightbench):
    nightbench("run", "--out", "out", "--device", "cpu", cwd=tmp_path)
    snapshot = read_path(tmp_path / "out")
    assert "failed" not in snapshot.cases.outcome
    assert snapshot.incomplete == []
    cases = {name: row for name, row in rows(snapshot).items() if row["outcome"] == "passed"}
    timed = {name.removeprefix("bench_") for name, row in cases.items() if "nightbench_latency_ms" in row}
    assert timed == {name.removeprefix("test_") for name, row in cases.items() if "max_abs_err" in row}
    families = {
        "gemm",
        "batched_gemm",
        "attention_prefill",
        "attention_decode",
        "layer_norm",
        "softmax",
        "add",
        "maximum",
    }
    assert families <= {row["op"] for row in cases.values()}
    assert all(row["id"].startswith("builtin.") for row in cases.values())
