import json

import pytest

from nightbench_schemas.kernels import Kernel, parse_kernels
from nightbench_snapshots.formats.junit_writer import write_junit
from nightbench_snapshots.merge import merge
from nightbench_snapshots.packed import pack, unpack_snapshot
from tests.snapshots.helpers import built, case, read, read_xml, readings

MANY = json.dumps([{"name": f"gemm<{'T, ' * 200}[{index}m]>", "grid": [index, 1, 1], "ms": 0.5} for index in range(99)])
READING = {"latency_ms": 1.0, "n_kernels": 99, "peak_memory_bytes": 2**33, "code_id": "00123", "kernels": MANY}


def test_a_long_list_is_read_written_merged_and_packed_whole():
    snapshot = read_xml(case(**{f"my_lib_{name}": value for name, value in READING.items()}))
    written = read({"again.xml": write_junit(snapshot, "benchmark")})
    merged = merge([snapshot, built({"other_latency_ms": 2.0})])
    for one in (snapshot, written, merged, unpack_snapshot(pack(snapshot))):
        row = one.cases.id.index("c::t")
        assert (readings(one, row), one.cases.properties[row], one.warnings) == ({"my_lib": READING}, {}, [])


@pytest.mark.parametrize(
    "value",
    ['[{"name": "k"', "gemm, softmax", "3", '{"name": "k"}', "[1]", '[{"registers": -1}]', '[{"ms": NaN}]', "[" * 3000],
)
def test_a_malformed_list_is_a_warning_and_stays_a_property(value):
    snapshot = read_xml(*(case(name, k_latency_ms=1, k_kernels=value) for name in "ab"))
    assert (readings(snapshot), snapshot.cases.properties[0]) == ({"k": {"latency_ms": 1}}, {"k_kernels": value})
    [warning] = snapshot.warnings
    assert '"k_kernels" is not a JSON list of kernels' in warning
    assert warning.endswith("with 1 more.")


def test_a_prefix_that_is_not_timed_has_no_kernels():
    snapshot = read_xml(case(k_latency_ms=1, fused_kernels="3"))
    assert (snapshot.cases.properties, snapshot.warnings) == ([{"fused_kernels": "3"}], [])


def test_kernels_keep_what_is_known_and_their_names_can_be_stored():
    kernels = parse_kernels('[{"name": "a\\u0000", "block": [128, 1, 1], "from_a_later_version": 1}]')
    assert kernels == [Kernel(name="a\\x00", block=(128, 1, 1))]
