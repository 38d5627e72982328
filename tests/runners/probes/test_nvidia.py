import json
import re
import subprocess
import uuid
from pathlib import Path

import pynvml
import pytest

from nightbench_runners.machine.checks import Checks, card_busy, check_machine
from nightbench_runners.measured.probes import nvidia
from nightbench_runners.measured.probes.device import Sample
from nightbench_runners.measured.probes.discover import visible_devices
from tests.runners.probes.nvml import MIB, Gpu, card, instance


def shown(**environ):
    """The visible devices, each by the start of its UUID."""
    return [device.uuid[:5] for device in nvidia.devices(environ)]


def test_environment(nvml):
    nvml.cards = [card()]
    [device] = visible_devices()
    assert (device.vendor, device.cheap) == ("nvidia", True)
    assert device.environment() == {
        "gpu": "NVIDIA H200",
        "gpu_uuid": "GPU-a0000000-1111-2222-3333-444444444444",
        "gpu_arch": "sm_90",
        "pci_bus": "0000:1a:00.0",
        "memory_total_mib": 80_000,
        "driver": "570.1.2",
        "cuda": "12.8",
        "vbios": "96.00.01",
        "sm_clock_mhz": 1755,
        "sm_clock_max_mhz": 1980,
        "sm_clock_application_mhz": 1980,
        "memory_clock_mhz": 2619,
        "power_limit_w": 650,
        "mig": "Disabled",
        "ecc": "Enabled",
    }


def test_sample(nvml):
    busy = {"UtilizationRates": {"gpu": 97}, "ComputeRunningProcesses": [41, 42], "CurrentClocksEventReasons": 0x4}
    nvml.cards = [card(MemoryInfo_v2={"reserved": 480 * MIB}, **busy)]
    [device] = visible_devices()
    assert device.sample(brief=True) == Sample(1755, 2619, 71.5, throttle_reasons=("sw_power_cap",))
    assert device.sample() == Sample(1755, 2619, 71.5, 97, 500, 480, (41, 42), ("sw_power_cap",))


def test_the_recorded_idle_h200(nvml, shared_data, tmp_path):
    recorded = json.loads((shared_data / "h200-nvml.json").read_text())
    answers = {call.partition("Get")[2]: answer for call, answer in recorded.items()}
    for name in ("MemoryInfo", "UtilizationRates"):
        answers[name] = {field: int(value) for field, value in re.findall(r"(\w+): (\d+)", answers[name])}
    nvml.cards, nvml.system = [Gpu(answers)], answers
    [device] = visible_devices()
    expected = {"gpu": "NVIDIA H200", "driver": "580.178.04", "cuda": "13.0", "power_limit_w": 700, "mig": "Disabled"}
    assert device.environment().items() >= expected.items()
    assert device.sample() == Sample(1980, 3201, 130.875, 0, 615, None, (), ())
    assert check_machine(device, tmp_path, Checks(sm_clock_mhz=1980, power_limit_w=700, disk="ignore")) == []


def test_a_busy_card_in_a_container_lists_no_process(nvml):
    nvml.cards = [card(UtilizationRates={"gpu": 100})]
    assert "100% utilisation" in card_busy(visible_devices()[0], Checks(settle_s=0))


def test_what_is_not_supported_is_left_out(nvml):
    nvml.cards, nvml.system = [Gpu({"Name": "Jetson", "PowerManagementLimit": 60_000})], {}
    [device] = visible_devices()
    assert device.environment() == {"gpu": "Jetson", "power_limit_w": 60}
    assert device.sample() == Sample()
    assert device.pin() == {}


def test_only_reads(nvml):
    nvml.cards = [card(instances={0: instance(1)})]
    [device] = nvidia.devices({"CUDA_VISIBLE_DEVICES": "MIG-1"})
    device.environment(), device.sample()
    assert {symbol for symbol in nvml.called if not re.match("nvml(Device|System)Get", symbol)} == {"nvmlInitWithFlags"}


@pytest.mark.parametrize(
    ("answers", "reasons"),
    [
        ({"CurrentClocksEventReasons": pynvml.nvmlClocksEventReasonGpuIdle}, ()),
        ({"CurrentClocksEventReasons": pynvml.nvmlClocksEventReasonApplicationsClocksSetting}, ()),
        ({"CurrentClocksEventReasons": 0x48}, ("hw_slowdown", "hw_thermal_slowdown")),
        ({"CurrentClocksEventReasons": None, "CurrentClocksThrottleReasons": 0x20}, ("sw_thermal_slowdown",)),
        ({"CurrentClocksEventReasons": None}, None),
    ],
)
def test_throttle_reasons(nvml, answers, reasons):
    nvml.cards = [card(**answers)]
    assert visible_devices()[0].sample().throttle_reasons == reasons


@pytest.mark.parametrize(
    ("listing", "expected"),
    [
        ("2,0", ["GPU-c", "GPU-a"]),
        ("", []),
        ("1,7,0", ["GPU-b"]),
        ("GPU-c0000000-1111-2222-3333-444444444444", ["GPU-c"]),
        ("GPU-b0,GPU-A", ["GPU-b", "GPU-a"]),
        ("GPU-f", []),
        ("NoDevFiles", []),
    ],
)
def test_cuda_visible_devices(nvml, listing, expected):
    nvml.cards = [card(0), card(1), card(2)]
    assert shown(CUDA_VISIBLE_DEVICES=listing) == expected


def test_a_pinned_child_sees_that_card_alone(nvml):
    nvml.cards = [card(0), card(1), card(2)]
    second = nvidia.devices({"CUDA_VISIBLE_DEVICES": "2,1"})[1]
    assert shown(**second.pin()) == ["GPU-b"]


def test_a_card_without_a_handle_takes_no_number(nvml):
    nvml.cards = [card(0), card(1)]
    nvml.cards[0].lost = True
    assert shown(CUDA_VISIBLE_DEVICES="0") == ["GPU-b"]


@pytest.mark.parametrize(
    ("listing", "expected"),
    [("MIG-2", ["MIG-2"]), ("MIG-2,MIG-1", ["MIG-2", "MIG-1"]), ("MIG-GPU-a0/2/0", ["MIG-2"]), ("GPU-a", ["MIG-1"])],
)
def test_mig_instances_by_name(nvml, listing, expected):
    nvml.cards = [card(instances={0: instance(1), 3: instance(2)})]
    assert shown(CUDA_VISIBLE_DEVICES=listing) == expected


def test_a_mig_instance_has_its_own_memory_and_its_cards_clocks(nvml):
    nvml.cards = [card(instances={0: instance(1)}, UtilizationRates={"gpu": 80})]
    [device] = nvidia.devices({"CUDA_VISIBLE_DEVICES": "MIG-1"})
    expected = {"gpu": "NVIDIA H200 MIG 1g.18gb", "mig": "Enabled", "memory_total_mib": 16_000, "sm_clock_mhz": 1755}
    assert device.environment().items() >= expected.items()
    assert device.sample() == Sample(1755, 2619, 71.5, memory_used_mib=15, throttle_reasons=())


@pytest.fixture
def cuda_driver(tmp_path, monkeypatch):
    """Has the real `cuda_order.py` meet a CUDA driver that shows these devices. Returns its runs."""
    runs = []

    def show(*gpus):
        uuids = [uuid.UUID(gpu.answers["UUID"][4:]).bytes for gpu in gpus]
        prelude = f"""
import ctypes, runpy, sys
class Driver:
    def __init__(self, name): pass
    def cuInit(self, flags): return 0 if {uuids} else 100
    def cuDeviceGetCount(self, count): count._obj.value = {len(uuids)}
    def cuDeviceGet(self, device, ordinal): device._obj.value = ordinal
    def cuDeviceGetUuid_v2(self, raw, device): raw.raw = {uuids}[device.value]
ctypes.CDLL = Driver
runpy.run_path(sys.argv[1], run_name="__main__")
"""
        popen = subprocess.Popen

        def start(command, **options):
            runs.append((Path(command[-1]).name, options["env"]))
            return popen([*command[:-1], "-c", prelude, command[-1]], **options)

        monkeypatch.setattr(subprocess, "Popen", start)
        return runs

    return show


def test_unlike_cards_are_numbered_by_the_cuda_driver_unless_ordered_by_bus(nvml, cuda_driver):
    nvml.cards = [card(0, "NVIDIA T400"), card(1)]
    runs = cuda_driver(nvml.cards[1])
    assert shown(CUDA_VISIBLE_DEVICES="0", CUDA_DEVICE_ORDER="PCI_BUS_ID") == ["GPU-a"]
    assert shown(CUDA_VISIBLE_DEVICES="GPU-a") == ["GPU-a"]
    assert runs == []
    assert shown(CUDA_VISIBLE_DEVICES="0") == ["GPU-b"]
    assert runs == [("cuda_order.py", {"CUDA_VISIBLE_DEVICES": "0"})]


def test_mig_instances_are_numbered_by_the_cuda_driver(nvml, cuda_driver):
    nvml.cards = [card(0), card(1, instances={0: instance(1), 1: instance(2)})]
    cuda_driver(instance(2))
    assert shown() == ["MIG-2"]


def test_without_a_cuda_driver_the_bus_order_stands(nvml, cuda_driver):
    nvml.cards = [card(0, "NVIDIA T400"), card(1)]
    cuda_driver()
    assert shown() == ["GPU-a", "GPU-b"]


@pytest.mark.parametrize("status", [pynvml.NVML_ERROR_DRIVER_NOT_LOADED, pynvml.NVML_ERROR_LIBRARY_NOT_FOUND])
def test_a_machine_without_the_driver_is_no_cause_for_a_warning(nvml, caplog, status):
    nvml.init_status = status
    assert visible_devices() == []
    assert caplog.messages == []


def test_a_driver_that_does_not_work_is_named(nvml, caplog):
    nvml.cards, nvml.init_status = [card()], pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH
    assert visible_devices() == []
    assert "NVIDIA probe" in caplog.text
    assert "mismatch" in caplog.text
