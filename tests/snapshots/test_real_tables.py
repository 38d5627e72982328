import csv
import gzip
import json
from collections import Counter

import pytest

from nightbench_schemas.limits import Limits
from nightbench_snapshots.dividing import divide
from nightbench_snapshots.files import collect
from nightbench_snapshots.read import read_files, read_path
from tests.snapshots.helpers import files
from tests.snapshots.tables import times


@pytest.fixture
def samples(shared_data):
    return shared_data / "formats"


def rows_of(path):
    data = path.read_bytes()
    return list(csv.DictReader((gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()))


def by_op(snapshot):
    ops = {case: own["op"] for case, own in zip(snapshot.cases.id, snapshot.cases.properties, strict=True)}
    return Counter((ops[case], name, time) for (case, name), time in times(snapshot).items())


@pytest.mark.parametrize("name", ["liger_cutedsl.csv", "liger_weekly_1fdb668.csv.gz"])
def test_every_row_of_liger(samples, name):
    snapshot, expected = read_path(samples / name), {"speed": Counter(), "memory": Counter()}
    for row in rows_of(samples / name):
        expected[row["metric_name"]][row["kernel_name"], row["kernel_provider"], float(row["y_value_50"])] += 1
    memory = Counter(
        (own["op"], key.removesuffix("_memory"), float(value))
        for own in snapshot.cases.properties
        for key, value in own.items()
        if key.endswith("_memory")
    )
    assert ({"speed": by_op(snapshot), "memory": memory}, snapshot.summary().warnings) == (expected, [])


def test_every_row_of_flashinfer(samples):
    path = samples / "flashinfer_sample_testlist_output.csv"
    assert by_op(read_path(path)) == Counter(
        (r["routine"], r["backend"], float(r["median_time"])) for r in rows_of(path)
    )


def test_every_row_of_aiter(samples):
    path, shape = samples / "aiter_bf16_tuned_gemm.csv", ["M", "N", "K", "bias", "dtype", "outdtype", "bpreshuffle"]
    mapping = files({"nightbench.tables.json": {"tables": [{"params": shape, "time": "us"}]}})
    found = [times(read_files(run.files)) for run in divide([*collect(path), *mapping], Limits()).runs]
    expected = sorted(float(row["us"]) / 1000 for row in rows_of(path))
    assert sorted(time for run in found for time in run.values()) == pytest.approx(expected)


def test_every_entry_of_data_js(samples):
    path = samples / "cuda_jl.data.js"
    (entries,) = json.loads(path.read_text().partition("=")[2])["entries"].values()
    snapshots = [read_files(run.files) for run in divide(collect(path), Limits()).runs]
    assert {each.meta.commit: {case: time for (case, _), time in times(each).items()} for each in snapshots} == {
        each["commit"]["id"]: pytest.approx({bench["name"]: bench["value"] / 1e6 for bench in each["benches"]})
        for each in entries
    }


def test_every_result_of_asv(samples):
    path = samples / "asv_cheetah_22b920c6.json"
    results, snapshot = json.loads(path.read_text())["results"], read_path(path)
    assert {own["op"] for own in snapshot.cases.properties} == set(results)
    plain = {name: 1000 * value for name, value in results.items() if isinstance(value, float) and value > 0}
    assert {name: times(snapshot)[name, "subject"] for name in plain} == pytest.approx(plain)


def test_the_median_of_criterion(samples):
    (path,) = (samples / "criterion").rglob("estimates.json")
    median = json.loads(path.read_text())["median"]["point_estimate"] / 1e6
    assert times(read_path(samples / "criterion")) == {("Batching/crossbeam/1024", "subject"): pytest.approx(median)}


def test_every_record_of_pytorch(samples):
    path = samples / "pytorch_v3_json_each_row.json"
    records = [json.loads(line.strip("[]")) for line in path.read_text().splitlines()]
    found = {own["op"]: [float(own["compile_time_instruction_count"])] for own in read_path(path).cases.properties}
    assert found == {record["model"]["name"]: record["metric"]["benchmark_values"] for record in records}
