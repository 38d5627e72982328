import os
import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from nightbench_runners.machine import checks as checks_module
from nightbench_runners.machine.checks import Checks, FailedCheck, card_busy, check_machine
from nightbench_runners.measured.probes.device import Sample
from tests.runners.probes.scripted import Scripted

IDLE = Sample(utilisation=0, memory_used_mib=615, processes=())
BUSY = Sample(utilisation=100, memory_used_mib=9000, processes=(41, 42))


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(checks_module, "time", Clock())
    return checks_module.time


def messages(device, **settings):
    return [failed.message for failed in check_machine(device, Path(), Checks(disk="ignore", **settings))]


@pytest.mark.parametrize(
    "sample",
    [IDLE, Sample(), Sample(processes=(os.getpid(),)), Sample(memory_used_mib=2100, memory_reserved_mib=2000)],
)
def test_a_free_card_answers_at_once(clock, sample):
    assert card_busy(Scripted(sample)) is None
    assert clock.now == 0


@pytest.mark.parametrize(
    ("sample", "signs"),
    [
        (Sample(utilisation=40, memory_used_mib=615, processes=()), "40% utilisation"),
        (Sample(utilisation=0, memory_used_mib=1140, memory_reserved_mib=615), "1,140 MiB of memory in use"),
        (Sample(processes=(41,)), "process 41"),
        (BUSY, "processes 41 and 42, 100% utilisation, 9,000 MiB of memory in use"),
    ],
)
def test_any_lasting_sign_is_a_stranger(sample, signs):
    assert card_busy(Scripted(sample)) == f"Something else was using the card: {signs}."


def test_our_own_ended_child_fades(clock):
    lagging = Sample(utilisation=70, memory_used_mib=615, processes=())
    assert card_busy(Scripted(BUSY, *[lagging] * 10, IDLE)) is None
    assert clock.now == pytest.approx(1.1)


def test_a_slow_sample_from_before_the_deadline_does_not_convict(clock):
    device = Scripted(BUSY, IDLE)
    sample = device.sample
    device.sample = lambda: (clock.sleep(10), sample())[1]
    assert card_busy(device) is None


def test_what_counts_as_free_can_be_set():
    desktop = Scripted(Sample(utilisation=12, memory_used_mib=1500))
    assert card_busy(desktop, Checks(idle_utilisation=15, idle_memory_mib=2000)) is None
    assert card_busy(Scripted(Sample(memory_used_mib=700, memory_reserved_mib=615)), Checks(idle_memory_mib=650))


def test_an_ignored_check_costs_nothing():
    device = Scripted(BUSY)
    assert card_busy(device, Checks(busy="ignore")) is None
    assert device.asked == 0


@pytest.mark.parametrize("check", ["busy", "clock", "power", "disk"])
@pytest.mark.parametrize(("action", "refusals"), [("mark", [False]), ("refuse", [True]), ("ignore", [])])
def test_each_check_acts_as_configured(tmp_path, check, action, refusals):
    actions = dict.fromkeys(["busy", "clock", "power", "disk"], "ignore") | {check: action}
    checks = Checks(sm_clock_mhz=1500, power_limit_w=700, free_disk_gib=1e12, **actions)
    device = Scripted(BUSY, sm_clock_mhz=1980, power_limit_w=500)
    assert [failed.refuse for failed in check_machine(device, tmp_path, checks)] == refusals


@pytest.mark.parametrize(
    ("facts", "expected", "message"),
    [
        ({"sm_clock_mhz": 1965}, 1980, None),
        ({"sm_clock_mhz": 1500}, 1500, None),
        ({"sm_clock_mhz": 600}, 600, None),
        ({"sm_clock_mhz": 1980}, 1500, "The SM clock was 1980 MHz, not the expected 1500 MHz."),
        ({"sm_clock_mhz": 1500}, 1980, "The SM clock was 1500 MHz, not the expected 1980 MHz."),
        ({"sm_clock_mhz": 132}, 1980, None),
        ({"sm_clock_mhz": 345, "sm_clock_application_mhz": 1500}, 1500, None),
        (
            {"sm_clock_mhz": 345},
            1500,
            "The SM clock that the idle card wakes to was 1980 MHz, not the expected 1500 MHz.",
        ),
        ({}, 1500, "The SM clock should be 1500 MHz and could not be read."),
    ],
)
def test_sm_clock(facts, expected, message):
    assert messages(Scripted(sm_clock_max_mhz=1980, **facts), sm_clock_mhz=expected) == ([message] if message else [])


def test_memory_clock():
    assert messages(Scripted(memory_clock_mhz=900, memory_clock_max_mhz=1300), memory_clock_mhz=1300) == []
    assert messages(Scripted(memory_clock_mhz=2619), memory_clock_mhz=3201) == [
        "The memory clock was 2619 MHz, not the expected 3201 MHz."
    ]


def test_power_cap():
    device = Scripted(power_limit_w=650.0)
    assert messages(device, power_limit_w=700) == ["The power cap was 650 W, not the expected 700 W."]
    assert messages(device, power_limit_w=700, tolerance=0.1) == []


def test_without_a_device_only_what_is_expected_of_one_objects(tmp_path):
    assert check_machine(None, tmp_path, Checks(free_disk_gib=0)) == []
    assert check_machine(None, tmp_path, Checks(free_disk_gib=0, power_limit_w=700, power="refuse")) == [
        FailedCheck("The power cap should be 700 W and could not be read.", refuse=True)
    ]


def test_disk_is_checked_for_a_folder_that_does_not_exist_yet(tmp_path):
    folder = tmp_path / "not" / "yet"
    [failed] = check_machine(None, folder, Checks(free_disk_gib=1e6))
    assert f"was free at {folder}; 1,000,000 GiB is wanted." in failed.message
    assert not folder.parent.exists()


@pytest.mark.parametrize(
    "table", [{"bussy": "mark"}, {"busy": "warn"}, {"sm_clock_mhz": 0}, {"settle_s": float("inf")}]
)
def test_bad_settings_are_refused(table):
    with pytest.raises(ValidationError):
        Checks(**table)


def test_the_manual_names_every_setting():
    manual = (Path(__file__).parents[3] / "docs" / "machines.md").read_text()
    assert set(Checks.model_fields) <= set(re.findall(r"`(\w+)`", manual))
