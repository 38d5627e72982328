"""ROCm's records, written after published traces. None of this has run on an AMD card."""

from types import SimpleNamespace

import pytest
import torch

from nightbench_runners.measured import ceilings, clocks, rocm
from nightbench_runners.measured.attribution import Call, Record, attribute
from nightbench_runners.measured.timer import Timer

US = 1000
TARGET = clocks.Target(lambda: None, lambda: None, call_ms=1)


def one_call(*records):
    return attribute([Record(0, 0, 0, "spin_kernel"), *records, Record(99, 0, 0, "spin_kernel")], 1)[0]


def clock(method, call):
    return SimpleNamespace(method=method, flush="read", batch=lambda target, count: [call] * count)


@pytest.mark.parametrize(
    ("graph", "seen", "checked", "method"),
    [
        (True, range(8), True, "roctracer"),
        (True, range(7), True, "cuda-events"),
        (True, [0, 1, 2, 4, 5, 6, 7], True, "cuda-events"),
        (True, [0], True, "cuda-events"),
        (False, [0, 7], True, "roctracer"),
        (False, range(4), True, "cuda-events"),
        (True, [0], False, "roctracer"),
    ],
)
def test_a_call_whose_records_fall_short_of_the_events_is_timed_by_the_events(graph, seen, checked, method):
    kernels = [Record(1 if graph else 1 + n, 100 * n * US, (100 * n + 99) * US, "gemm") for n in seen]
    timer = Timer(torch.device("cpu"))
    timer._clock, timer._fallback = clock("roctracer", one_call(*kernels)), clock("cuda-events", Call(0.81))
    timer._cross_checks = checked
    timing = timer.measure(TARGET)
    assert (timing.method, "7.2.2" in (timing.fallback_reason or "")) == (method, method == "cuda-events")


def test_only_releases_known_to_be_mended_go_unchecked():
    releases = {None: True, "6.4.4": True, "7.2": True, "7.2.1": True, "7.2.2": False, "7.10.0": False}
    assert {release: rocm.may_lose_records(release) for release in releases} == releases


def test_the_runtimes_own_kernels_are_transfers_and_those_over_the_bus_are_kept_apart():
    def request(launch, name, said):
        return SimpleNamespace(correlation_id=lambda: launch, name=lambda: name, metadata_json=lambda: said)

    names = ["gemm", "__amd_rocclr_fillBufferAligned", *["__amd_rocclr_copyBuffer"] * 2, "__amd_rocclr_copyBuffer.kd"]
    records = [Record(n, n * 1000 * US, (n + 1) * 1000 * US, name) for n, name in enumerate(names, 1)]
    requests = [
        request(3, "hipMemcpyAsync", '"size": "8", "kind": "3"'),
        request(4, "hipMemcpyAsync", ""),
        request(5, "hipMemcpyWithStream", '"size": "8", "kind": "2"'),
    ]
    call = one_call(*rocm.name_transfers(records, clocks._copy_kinds(requests)))
    assert [record.name for record in call.records] == ["gemm", "Memset", "Memcpy DtoD", "Memcpy"]
    assert (call.busy_ms, call.copy_ms) == (4, 1)


@pytest.mark.parametrize(
    ("architecture", "dtype"),
    [("gfx942:sramecc+:xnack-", "float8_e4m3fnuz"), ("gfx950", "float8_e4m3fn"), ("NVIDIA H200", "float8_e4m3fn")],
)
def test_only_the_mi300_series_has_its_own_fp8(monkeypatch, architecture, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda: SimpleNamespace(gcnArchName=architecture))
    assert ceilings.gemm_type("fp8") == getattr(torch, dtype)
