import pytest

from nightbench_snapshots.errors import SnapshotError
from tests.snapshots.helpers import read, readings
from tests.snapshots.tables import metrics, params, read_with, times

OLD = "M,N,cuBLAS,Triton\n256.000000,512.000000,4.096000,3.276800\n512.000000,512.000000,,21.845333\n"


def test_the_y_label_gives_the_unit():
    snapshot = read({"add.csv": "size,Mine (GB/s),Torch (native) (GB/s)\n4096.000000,9.600000,8.000000\n"})
    assert (snapshot.cases.id, snapshot.meta.subject) == (["add[size=4096]"], "Mine")
    assert metrics(snapshot) == {"throughput_gb_per_s": ("GB/s", "higher")}
    assert snapshot.cases.properties[0]["Torch (native)_throughput_gb_per_s"] == "8.000000"


def test_a_label_with_a_time_gives_times():
    snapshot = read({"add-2026-03-01.csv": "dtype,N,Triton (time (us))\nfp16,64,12.5\n"})
    assert times(snapshot) == {("add[dtype=fp16,N=64]", "Triton"): 0.0125}


def test_without_a_label_the_unit_is_asked_for():
    snapshot = read({"matmul.csv": OLD})
    assert (metrics(snapshot), times(snapshot), "--unit" in snapshot.warnings[0]) == ({}, {}, True)
    snapshot = read_with({"matmul.csv": OLD}, unit="ms")
    assert (snapshot.warnings, params(snapshot)) == ([], {"M": 256, "N": 512})
    assert list(times(snapshot).values()) == [4.096, 3.2768, 21.845333]
    assert "unavailable" in readings(snapshot, 1)["cuBLAS"]


@pytest.mark.parametrize(
    "content",
    ["second,watts\n1,350.5\n", "N,triton_ms,torch_us\n1,2.5,3.5\n", "N,mean (ms),std (ms)\n1,2.500000,0.100000\n"],
)
def test_other_tables_of_numbers_are_not_taken_for_it(content):
    with pytest.raises(SnapshotError, match="no known producer"):
        read({"a.csv": content})


def test_lines_before_the_x_columns_are_not_misread():
    with pytest.raises(SnapshotError, match="no known producer"):
        read({"a.csv": "Triton,cuBLAS,M\n3.276800,4.096000,256.000000\n"})
