"""Release 0.1.0 stored uploads with any of these files beside a report, so no damage to one may cost the report."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from nightbench_snapshots.packed import pack, unpack_snapshot
from tests.snapshots.helpers import SHA_A, as_bytes, case, read, suite
from tests.snapshots.tables import LIGER, asv_result, data_js, entry, table

DOCUMENTS = [
    asv_result(SHA_A, time_a=[[1, 2], [["1", "2"]]]),
    json.loads(data_js(suite=[entry(SHA_A, 1)]).partition("=")[2]),
    [{"name": "a", "unit": "ms", "value": 1}],
    {"a": {"latency": {"value": 1, "lower_value": 1}}},
    {"median": {"point_estimate": 1}, "mean": {"point_estimate": 1}},
    {"request_throughput": 1, "completed": 1, "date": "20260301-020000", "gpu": "L4", "commit": SHA_A},
    {"tritonbench_a[x_1-b]_latency": 1, "tritonbench_a[x_1-b]_accuracy": 1},
    [{"benchmark": {"extra_info": {"a": 1}}, "metric": {"name": "time", "unit": "s", "benchmark_values": [1]}}],
]
TABLES = [
    table(LIGER, {}, {"metric_name": "memory", "metric_unit": "MB"}),
    "routine,median_time,backend,n\nmm,1.5,fa2,8\n",
    "N,Triton (ms),Torch (ms)\n1.000000,2.000000,3.000000\n",
    "(M, N);a-latency;b-latency\n(1, 2);0.1;0.2\n",
]
ODD = st.sampled_from(
    [None, "", "x" * 300, "\0\ud800", -1, 1e308, 10**400, True, [], [[]], {}, {"": {}}, "1e999", "0e99999999"]
)


def stored_beside_a_report(name, content):
    return unpack_snapshot(pack(read({"t.xml": suite(case()), name: content}))).cases.id


def replaced(data, value):
    """The value with one of its parts replaced."""
    if not (value and isinstance(value, dict | list)) or data.draw(st.integers(0, 5)) == 0:
        return data.draw(ODD)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = replaced(data, value[key])
    return copy


@settings(max_examples=150, deadline=None)
@given(st.sampled_from(DOCUMENTS), st.data())
def test_odd_json_beside_a_report(document, data):
    assert "c::t" in stored_beside_a_report("a.json", json.dumps(replaced(data, document)))


@settings(max_examples=100, deadline=None)
@given(st.sampled_from(TABLES), st.integers(0, 400), st.integers(0, 12), st.text(',;"\n\r\0-.e19(é', max_size=4))
def test_a_damaged_table_beside_a_report(content, start, length, inserted):
    start %= len(content)
    damaged = as_bytes(content[:start] + inserted + content[start + length :])
    assert "c::t" in stored_beside_a_report("a.csv", damaged)
