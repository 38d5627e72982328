import pytest

from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.mapping_file import MAPPING_FILE
from tests.snapshots.helpers import case, outcomes, read, readings, suite
from tests.snapshots.tables import metrics, read_with, times

GEMM = "gfx,cu_num,M,N,us,tflops,bw,solidx\ngfx950,256,64,256,7.9191,21.19,417.92,5\ngfx950,256,80,256,-1,,,7\n"
MAPPING = {"params": ["M", "N"], "time": "us", "higher": ["tflops", "bw"], "units": {"bw": "GB/s"}}


def test_a_row_is_a_case():
    snapshot = read_with({"gemm.csv": GEMM}, **MAPPING)
    assert outcomes(snapshot) == {"gemm[M=64,N=256]": "passed", "gemm[M=80,N=256]": "failed"}
    assert readings(snapshot) == {"subject": {"latency_ms": 0.0079191, "tflops": 21.19}}
    assert (snapshot.cases.properties[0]["bw"], snapshot.cases.properties[0]["solidx"]) == ("417.92", "5")
    assert metrics(snapshot) == {"tflops": ("tflops", "higher"), "bw": ("GB/s", "higher")}
    assert snapshot.meta.testbed_name == "gfx950 cu_num=256"


def test_nightbench_toml_can_be_sent_as_it_is():
    snapshot = read({"gemm.csv": GEMM, "nightbench.toml": '[[tables]]\nop = "mm"\nparams = "M"\ntime = "us"\n'})
    assert snapshot.cases.id == ["mm[M=64]", "mm[M=80]"]


def test_a_row_for_each_metric_and_implementation():
    content = "kernel,who,what,value,unit\nadd,mine,time,2,s\nadd,torch,time,3,s\nadd,mine,peak memory,5,MiB\n"
    snapshot = read_with(
        {"a.csv": content}, op="kernel", implementation="who", metric="what", value="value", unit="unit"
    )
    assert (times(snapshot), snapshot.meta.subject) == ({("add", "mine"): 2000, ("add", "torch"): 3000}, "mine")
    assert metrics(snapshot) == {"peak_memory": ("MiB", "lower")}


def test_a_column_for_each_implementation():
    snapshot = read_with({"a.csv": "n,mine_us,torch_ms\n8,2,3\n"}, params="n", implementations=["mine_us", "torch_ms"])
    assert times(snapshot) == {("a[n=8]", "mine"): 0.002, ("a[n=8]", "torch"): 3}


def test_a_column_is_never_taken_for_one_of_our_readings():
    snapshot = read_with({"a.csv": "n,us,cpu_latency_ms,tier\n8,2,3,experimental\n"}, params="n", time="us")
    assert (list(readings(snapshot)), "tier" in snapshot.cases.properties[0]) == (["subject"], False)


def test_an_unknown_table_lists_its_columns_and_a_mapping():
    message = "columns are gfx, cu_num, M, N, us, .* --map params=M,N --map time=us --map higher=tflops"
    with pytest.raises(SnapshotError, match=message):
        read({"gemm.csv": GEMM})
    beside = read({"gemm.csv": GEMM, "t.xml": suite(case())})
    assert (beside.incomplete, "--map time=us" in beside.warnings[0]) == ([], True)


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"time": "usec"}, 'names the column "usec", which it lacks'),
        ({"time": "bw"}, "its name does not give the unit"),
        ({"times": "us"}, "times: no such key"),
        ({"time": "us", "value": "bw"}, "only one of"),
    ],
)
def test_a_wrong_mapping_is_explained(mapping, cause):
    with pytest.raises(SnapshotError, match=cause):
        read_with({"gemm.csv": GEMM}, **mapping)


def test_a_files_name_loses_its_commit_and_date_and_keeps_its_data_types_and_sizes():
    names = ["f8f8bf16_rowwise", "gemm_2048_1024", "gemm_bf16bf16f32", "norm_7644a0f_2026-04-03"]
    snapshot = read_with({f"{name}.csv": "M,us\n64,1.5\n" for name in names}, params="M", time="us")
    assert snapshot.cases.id == [f"{op}[M=64]" for op in (*names[:3], "norm")]


def test_a_pattern_with_a_folder_is_not_about_another_folders_files():
    tables = [{"files": f"out/{op}/*.csv", "op": op, "params": "M", "time": "us"} for op in ("attn", "norm")]
    contents = {"attn/r.csv": "M,us\n1,1.5\n", "norm/r.csv": "M,us\n2,1.5\n", "r.csv": "M,us\n3,1.5\n"}
    snapshot = read(contents | {MAPPING_FILE: {"tables": tables}})
    assert snapshot.cases.id == ["attn[M=1]", "norm[M=2]", "attn[M=3]"]
