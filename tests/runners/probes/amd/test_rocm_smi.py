import pytest

from nightbench_runners.machine.checks import Checks, card_busy
from nightbench_runners.measured.probes.device import Sample
from nightbench_runners.measured.probes.discover import visible_devices

MI100 = "Arcturus GL-XL [Instinct MI100]"


@pytest.mark.parametrize(
    ("name", "count", "facts", "sample"),
    [
        ("mi100_rocm571", 6, [MI100, None, "6.2.4", 290], Sample(300, 1200, 39, 0, 6)),
        ("mi100_rocm602", 4, [MI100, "GPU-79ccd55167a2124a", "6.3.6", 290], Sample(300, 1200, 36, 0, 6)),
        (
            "rx6700xt_rocm612",
            1,
            ["Navi 22 [Radeon RX 6700/6700 XT / 6800M]", None, "6.3.6", 211],
            Sample(None, 96, 6, 0, 1499),
        ),
        (
            "vega-20-WKS-GL-XE",
            1,
            ["Radeon Instinct MI50 32GB", "GPU-02f048617326b1ea", "5.9.17", 225],
            Sample(1725, 1000, 26, 0, 10),
        ),
    ],
)
def test_recordings(shared_data, install_tool, name, count, facts, sample):
    install_tool("rocm-smi", {"": shared_data / "amd" / "rocm-smi" / f"{name}.json"})
    devices = visible_devices()
    environment = devices[0].environment()
    assert len(devices) == count
    assert [environment.get(key) for key in ("gpu", "gpu_uuid", "driver", "power_limit_w")] == facts
    assert "sm_clock_max_mhz" not in environment
    assert devices[0].sample() == sample


def test_found_in_the_rocm_installation_when_amd_smi_fails(install_tool, tmp_path):
    card = {
        "Card Series": "AMD Instinct MI300X",
        "Unique ID": "N/A",
        "PCI Bus": "0000:C3:00.0",
        "sclk clock speed:": "(2100Mhz)",
        "mclk clock speed:": "(0Mhz)",
        "Max Graphics Package Power (W)": "750.0",
        "Current Socket Graphics Package Power (W)": "402.0",
        "Average Graphics Package Power (W)": "N/A",
        "GPU use (%)": "64",
        "VRAM Total Used Memory (B)": str(300 * 2**20),
    }
    answers = {
        "--device 10": {"card10": card},
        "--show": {"card10": card, "card2": {}, "system": {"Driver version": "6.8.5"}},
    }
    install_tool("amd-smi", {})
    install_tool("rocm-smi", answers, tmp_path / "rocm" / "bin")
    (tmp_path / "rocm" / ".info").mkdir()
    (tmp_path / "rocm" / ".info" / "version").write_text("6.2.4-139\n")
    device = visible_devices()[1]
    assert device.environment() == {
        "gpu": "AMD Instinct MI300X",
        "pci_bus": "0000:c3:00.0",
        "driver": "6.8.5",
        "rocm": "6.2.4",
        "sm_clock_mhz": 2100,
        "power_limit_w": 750,
    }
    assert device.sample() == Sample(2100, None, 402, 64, 300)
    assert "64% utilisation" in card_busy(device, Checks(settle_s=0))
