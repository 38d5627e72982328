import numpy as np
import pytest

from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.packed import PACK_VERSION, pack, unpack_cases, unpack_failures, unpack_snapshot
from tests.snapshots.helpers import built, comparable, readings


def test_an_empty_snapshot():
    assert comparable(unpack_snapshot(pack(Snapshot()))) == comparable(Snapshot())


def test_the_columns_can_be_changed():
    snapshot = unpack_snapshot(pack(built({"latency_ms": 1})))
    snapshot.readings.numbers["latency_ms"] *= 2
    assert snapshot.readings.numbers["latency_ms"].tolist() == [2]


def test_the_readings_can_be_unpacked_without_the_cases():
    snapshot = unpack_snapshot(pack(built({"latency_ms": 1}, {"latency_ms": 2})), cases=False)
    assert (snapshot.cases.id, snapshot.readings.numbers["latency_ms"].tolist()) == ([], [1, 2])


def test_every_float_comes_back_with_the_same_bits():
    random = np.random.default_rng(0)
    short = [float(f"{value:.6g}") for value in random.lognormal(0, 20, 300)]
    odd = [0.0, -0.0, np.nan, np.inf, 5e-324, 1.7e308, -0.25, 0.1 + 0.2, 999999.5, 2.0**53 + 2]
    values = np.array([*short, *odd, *random.normal(0, 1, 300)])
    snapshot = built(*({"latency_ms": 1} for _ in values))
    snapshot.readings.numbers["gap_ms"] = values
    assert unpack_snapshot(pack(snapshot)).readings.numbers["gap_ms"].tobytes() == values.tobytes()


def test_another_version_is_refused():
    data = pack(Snapshot())
    with pytest.raises(SnapshotError, match="read its original files again"):
        unpack_snapshot(data[:3] + bytes([PACK_VERSION + 1]) + data[4:])


def test_damage_is_noticed():
    data = pack(built({"latency_ms": 1}))
    for damaged in (data[:-5], data[:50] + bytes([data[50] ^ 1]) + data[51:]):
        with pytest.raises(SnapshotError, match="damaged"):
            unpack_snapshot(damaged)


def test_some_cases_are_read_without_the_other_blocks():
    whole = built(*({"op": f"op{row}", "ours_latency_ms": row + 1, "torch_latency_ms": 2} for row in range(1100)))
    whole.cases.outcome[3] = "failed"
    data = pack(whole)
    assert comparable(unpack_snapshot(data)) == comparable(whole)
    damaged = data[:-20] + bytes(20)
    assert unpack_failures(damaged, ["c::t600"]).properties == [{"op": "op3"}, {"op": "op600"}]
    some = unpack_cases(damaged, ["c::t600", "c::unknown"])
    assert some.cases.properties == [{"op": "op600"}]
    assert readings(some, 0) == {"ours": {"latency_ms": 601}, "torch": {"latency_ms": 2}}
    assert not unpack_cases(data, []).cases
