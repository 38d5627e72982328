import sys
from types import SimpleNamespace

import pytest

from nightbench_runners.measured.probes.amd import library
from nightbench_runners.measured.probes.device import Sample
from nightbench_runners.measured.probes.discover import visible_devices


class AmdSmi:
    """A stand-in for the module. A card is its answers, by call; what it lacks raises, as an older release would."""

    AmdSmiClkType = SimpleNamespace(GFX="GFX", MEM="MEM")

    def __init__(self):
        self.cards = []
        self.rocm = (True, "7.0.2")
        self.started = False

    def amdsmi_init(self):
        self.started = True

    def amdsmi_get_processor_handles(self):
        assert self.started
        return self.cards

    def amdsmi_get_rocm_version(self):
        return self.rocm

    def __getattr__(self, name):
        if not name.startswith("amdsmi_get_"):
            raise AttributeError(name)
        return lambda card, *arguments: card[" ".join([name.removeprefix("amdsmi_get_"), *arguments])]


@pytest.fixture
def amdsmi(monkeypatch):
    monkeypatch.setitem(sys.modules, "amdsmi", AmdSmi())
    return sys.modules["amdsmi"]


def mi300(**answers):
    return {
        "gpu_asic_info": {"market_name": "AMD Instinct MI300X", "target_graphics_version": "gfx942"},
        "gpu_enumeration_info": {"hip_id": 0, "hip_uuid": "GPU-00112233aabbccdd"},
        "gpu_device_bdf": "0000:1b:00.0",
        "gpu_driver_info": {"driver_version": "6.14.14"},
        "gpu_vbios_info": {"part_number": "113-M3"},
        "gpu_compute_partition": "SPX",
        "gpu_memory_partition": "NPS1",
        "clock_info GFX": {"clk": 1900, "max_clk": 2100, "clk_locked": "N/A"},
        "clock_info MEM": {"clk": 900, "max_clk": 1300},
        "power_cap_info": {"power_cap": 700_000_000, "max_power_cap": 750_000_000},
        "power_info": {"current_socket_power": 640, "average_socket_power": "N/A", "power_limit": 700_000_000},
        "gpu_activity": {"gfx_activity": 99},
        "gpu_vram_usage": {"vram_total": 196_592, "vram_used": 2048},
        "gpu_process_list": [
            {"pid": 7, "memory_usage": {"vram_mem": 300 * 2**20}},
            {"pid": 9, "memory_usage": {"vram_mem": 48 * 1024}},
            {"pid": 8, "memory_usage": {"vram_mem": 0}},
        ],
        "gpu_metrics_info": {"throttle_status": "N/A", "ppt_residency_acc": 10, "hbm_thm_residency_acc": 3},
        "violation_status": {"active_ppt_pwr": True, "active_socket_thrm": False, "active_vr_thrm": "N/A"},
        **answers,
    }


def test_a_recent_release(amdsmi, install_tool):
    install_tool("rocm-smi", {"": {"card0": {"Card Series": "not asked"}}})
    amdsmi.cards = [mi300()]
    [device] = visible_devices()
    assert (device.vendor, device.cheap) == ("amd", True)
    assert device.environment() == {
        "gpu": "AMD Instinct MI300X",
        "gpu_uuid": "GPU-00112233aabbccdd",
        "gpu_arch": "gfx942",
        "pci_bus": "0000:1b:00.0",
        "memory_total_mib": 196_592,
        "driver": "6.14.14",
        "rocm": "7.0.2",
        "vbios": "113-M3",
        "sm_clock_mhz": 1900,
        "sm_clock_max_mhz": 2100,
        "memory_clock_mhz": 900,
        "memory_clock_max_mhz": 1300,
        "power_limit_w": 700,
        "compute_partition": "SPX",
        "memory_partition": "NPS1",
    }
    assert device.sample() == Sample(1900, 900, 640, 99, 2048, None, (7,), ("power_cap",))


def test_an_early_release(amdsmi):
    amdsmi.rocm = (False, "Could not find librocm-core.so 1.0")
    amdsmi.cards = [
        {
            "clock_info GFX": {"cur_clk": 1700, "max_clk": 0xFFFFFFFF},
            "power_cap_info": {"power_cap": 300},
            "power_info": {"current_socket_power": 0xFFFF, "average_socket_power": 42},
            "gpu_process_list": [object()],
        }
    ]
    [device] = visible_devices()
    assert device.environment() == {"sm_clock_mhz": 1700, "power_limit_w": 300}
    assert device.sample() == Sample(1700, power_w=42)


@pytest.mark.parametrize("brief", [True, False])
@pytest.mark.parametrize(
    ("status", "reasons"), [(True, ("throttled",)), (4, ("throttled",)), (False, ()), ("N/A", None), (0xFFFFFFFF, None)]
)
def test_throttling_before_mi300(amdsmi, brief, status, reasons):
    metrics = {"throttle_status": status, "ppt_residency_acc": "N/A"}
    amdsmi.cards = [mi300(gpu_metrics_info=metrics, violation_status={"active_ppt_pwr": "N/A"})]
    assert visible_devices()[0].sample(brief=brief).throttle_reasons == reasons


@pytest.mark.parametrize(("fresh_s", "expected"), [(600, [(), (), ("power_cap",)]), (-1, [(), (), ()])])
def test_under_load_throttling_comes_from_fresh_counters(amdsmi, monkeypatch, fresh_s, expected):
    monkeypatch.setattr(library, "_COUNTERS_FRESH_S", fresh_s)
    amdsmi.cards = [mi300()]
    [device] = visible_devices()
    seen = []
    for count in (10, 10, 12):
        amdsmi.cards[0]["gpu_metrics_info"]["ppt_residency_acc"] = count
        seen.append(device.sample(brief=True).throttle_reasons)
    assert seen == expected


def test_the_first_sample_after_a_pause_sees_a_cap_that_still_holds(amdsmi, monkeypatch):
    amdsmi.cards = [mi300()]
    [device] = visible_devices()
    counters = amdsmi.cards[0]["gpu_metrics_info"]
    clock = SimpleNamespace(monotonic=lambda: 0, sleep=lambda seconds: counters.update(ppt_residency_acc=20))
    monkeypatch.setattr(library, "time", clock)
    assert device.sample(brief=True).throttle_reasons == ("power_cap",)


def test_cards_are_numbered_as_hip_numbers_them(amdsmi):
    amdsmi.cards = [
        mi300(gpu_device_bdf=f"0000:0{bus}:00.0", gpu_enumeration_info={"hip_id": hip_id})
        for bus, hip_id in enumerate([2, 0, 1])
    ]
    assert [device.environment()["pci_bus"][5:7] for device in visible_devices()] == ["01", "02", "00"]


def test_a_library_that_sees_no_card_gives_way_to_the_tools(amdsmi, install_tool):
    install_tool("rocm-smi", {"": {"card0": {"Card Series": "MI100"}}})
    assert visible_devices()[0].environment() == {"gpu": "MI100"}
