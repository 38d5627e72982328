import os

import pytest

from nightbench_runners.measured.probes.amd import order
from nightbench_runners.worker.devices import Slot, lock_file, name_testbed


@pytest.fixture(autouse=True)
def four_cards(install_tool):
    """On buses 1 to 4, in the tool's order."""
    cards = {f"card{n - 1}": {"PCI Bus": f"0000:0{n}:00.0", "Unique ID": "0x" + str(n) * 16} for n in (1, 2, 3, 4)}
    install_tool("rocm-smi", {"": cards})


def buses(**variables):
    return [int(device.environment()["pci_bus"][5:7]) for device in order.devices({**os.environ, **variables})]


def add_node(number, bus=0, *, simds=304, granted=True, partition=0, unique_id=0):
    folder = order.KFD_NODES / str(number)
    folder.mkdir(parents=True)
    properties = {
        "simd_count": simds,
        "location_id": bus << 8 | partition,
        "domain": 0,
        "drm_render_minor": 128 + number,
        "unique_id": unique_id,
    }
    (folder / "properties").write_text("".join(f"{name} {value}\n" for name, value in properties.items()))
    if granted:
        order.RENDER_NODES.mkdir(exist_ok=True)
        (order.RENDER_NODES / f"renderD{128 + number}").touch()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, [1, 2, 3, 4]),
        ({"HIP_VISIBLE_DEVICES": "3,1"}, [4, 2]),
        ({"CUDA_VISIBLE_DEVICES": "2"}, [3]),
        ({"HIP_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "2"}, [2]),
        ({"ROCR_VISIBLE_DEVICES": "3,2"}, [4, 3]),
        ({"ROCR_VISIBLE_DEVICES": "3,2", "HIP_VISIBLE_DEVICES": "1"}, [3]),
        ({"ROCR_VISIBLE_DEVICES": "3", "HIP_VISIBLE_DEVICES": "3"}, []),
        ({"ROCR_VISIBLE_DEVICES": "0,GPU-3333"}, [1, 3]),
        ({"HIP_VISIBLE_DEVICES": "GPU-2222222222222222"}, [2]),
        ({"HIP_VISIBLE_DEVICES": ""}, []),
        ({"ROCR_VISIBLE_DEVICES": ""}, []),
    ],
)
def test_visibility(variables, expected):
    assert buses(**variables) == expected


def test_a_pin_overrides_what_the_child_inherits():
    inherited = {"ROCR_VISIBLE_DEVICES": "3,2,1", "HIP_VISIBLE_DEVICES": "2,1"}
    device = order.devices({**os.environ, **inherited})[1]
    assert buses(**inherited | device.pin()) == [3]


def test_the_kernels_topology_gives_the_order():
    add_node(0, simds=0)
    add_node(2, 3)
    add_node(3, 4, granted=False)
    add_node(4, 1, unique_id=0xABC)
    add_node(10, 2)
    (order.KFD_NODES / "5").mkdir()
    assert buses() == [3, 1, 2]
    assert buses(HIP_VISIBLE_DEVICES="1") == buses(ROCR_VISIBLE_DEVICES="GPU-0000000000000abc") == [1]


def test_a_partition_that_the_tool_does_not_list_still_takes_a_number():
    add_node(1, 1)
    add_node(2, 1, partition=1)
    add_node(3, 2)
    assert buses(HIP_VISIBLE_DEVICES="2") == [2]
    assert order.devices(os.environ)[1].environment() == {"pci_bus": "0000:01:00.1"}


def test_partitions_that_share_a_unique_id_are_devices_of_one_model_with_a_lock_each(install_tool):
    install_tool("rocm-smi", {"": {"card0": {"PCI Bus": "0000:01:00.0", "Card Series": "AMD Instinct MI300X"}}})
    for partition in range(3):
        add_node(1 + partition, 1, partition=partition, unique_id=0xABC)
    facts = [device.environment() for device in order.devices(os.environ)]
    slots = [Slot(str(index), each["gpu"], each["gpu_uuid"]) for index, each in enumerate(facts)]
    assert (name_testbed(slots, None), len(set(map(lock_file, slots)))) == ("AMD Instinct MI300X", 3)
    [last] = order.devices({**os.environ, "ROCR_VISIBLE_DEVICES": "2"})
    assert last.environment()["gpu_uuid"] == slots[2].uuid == "GPU-0000000000000abc/2"
