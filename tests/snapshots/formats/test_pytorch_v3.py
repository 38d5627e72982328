import json
import math

import pytest

from tests.snapshots.helpers import SHA_A, read
from tests.snapshots.tables import metrics, times


def record(name, values, model="bert", **more):
    benchmark = {"name": "suite", "mode": "inference", "extra_info": {"batch": "8", "job_id": 77}}
    return {
        "benchmark": benchmark,
        "model": {"name": model},
        "metric": {"name": name, "benchmark_values": values},
        **more,
    }


def test_the_metrics_of_a_model_are_one_case():
    rows = [
        record("latency(us)", [30, 10, 20]),
        record("speedup", [1.5]),
        record("peak_memory", [9]),
        record("f1", [1]),
    ]
    snapshot = read({"a.json": rows})
    assert times(snapshot) == {("suite::bert[batch=8,mode=inference]", "subject"): 0.02}
    assert metrics(snapshot) == {"speedup": ("", "higher"), "peak_memory": ("", "lower")}
    assert 'better for "f1"' in snapshot.warnings[0]


def test_a_record_a_line_and_a_line_that_is_cut_off():
    first, second = (json.dumps(record("speedup", [2], model)) for model in "ab")
    snapshot = read({"a.json": f"{first}\n[{second}]\n{first[:50]}"})
    assert (len(snapshot.cases), snapshot.incomplete) == (2, ["a.json: line 3 is cut off."])


@pytest.mark.parametrize(
    ("values", "outcome"), [(["pass"], "passed"), (["fail_accuracy"], "failed"), ([], "failed"), ([math.nan], "failed")]
)
def test_words_and_absent_values(values, outcome):
    assert read({"a.json": [record("accuracy", values)]}).cases.outcome == [outcome]


def test_what_the_upload_step_adds_places_the_run():
    meta = read(
        {"a.json": [record("speedup", [2], head_sha=SHA_A, timestamp=1772330400, runners=[{"gpu_info": "H100"}])]}
    ).meta
    assert (meta.commit, meta.testbed_name, f"{meta.date:%F}") == (SHA_A, "H100", "2026-03-01")


def test_values_for_each_shape_are_not_repetitions():
    benchmark = {"name": "Helion", "extra_info": {"device": "NVIDIA H100"}}
    snapshot = read({"a.json": [record("latency_ms", [1, 9], benchmark=benchmark, shape=["8", "64"]), {}]})
    assert times(snapshot) == {("Helion::bert[shape=8]", "subject"): 1, ("Helion::bert[shape=64]", "subject"): 9}
    assert (snapshot.meta.testbed_name, snapshot.warnings) == (
        "NVIDIA H100",
        ["a.json: 1 record holds no measurement."],
    )
