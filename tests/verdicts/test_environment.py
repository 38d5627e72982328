import pytest

from nightbench_verdicts.environment import different_legs
from tests.verdicts.lab import Lab, bench_id, findings, sha


def changes(*nights):
    lab = Lab(4, runs=0)
    report = [lab.night(**night) for night in nights][-1]
    return {change.key: (change.before, change.after) for change in report.environment_changes}


@pytest.mark.parametrize(
    ("key", "before", "after", "listed"),
    [
        ("driver", "575.57", "595.71", True),
        ("torch", "2.1", "2.10", True),
        ("image_digest", "sha256:a", "sha256:b", True),
        ("power_limit_w", 700, 400, True),
        ("power_limit_w", 700, "700.0", False),
        ("mig", False, "false", False),
        ("sm_clock_mhz", 1980, 1500, True),
        ("sm_clock_mhz", 1980, 1965, False),
        ("sm_clock_mhz", 345, 1980, False),
        ("hostname", "a", "b", False),
        ("gpu_uuid", "a", "b", False),
        ("temperature_c", 31, 55, False),
        ("memory_used_mib", 615, 0, False),
    ],
)
def test_what_counts_as_a_change(key, before, after, listed):
    assert changes({"environment": {key: before}}, {"environment": {key: after}}) == (
        {key: (before, after)} if listed else {}
    )


def test_what_one_side_lacks_is_unknown_and_is_remembered():
    known, other = {"environment": {"cuda": "12"}, "packages": {"a": "1"}}, {}
    assert changes(known, other) == changes(other, known) == {}
    assert changes(known, other, {"packages": {"a": "2"}}) == {"packages.a": ("1", "2")}


def test_packages_come_and_go_between_runs_that_both_list_them_and_are_news_once():
    first, second = {"packages": {"a": "1", "b": "1", "z": "1"}}, {"packages": {"a": "1", "c": "3", "z": "2"}}
    expected = [("packages.z", ("1", "2")), ("packages.b", ("1", None)), ("packages.c", (None, "3"))]
    assert list(changes(first, second).items()) == list(changes(first, {}, second).items()) == expected
    assert changes(first, second, second) == {}


def test_a_package_whose_name_is_spelt_anew_has_stayed():
    before, after = {"Jinja2": "3", "typing_extensions": "4"}, {"jinja2": "3", "typing-extensions": "5"}
    assert changes({"packages": before}, {"packages": after}) == {"packages.typing-extensions": ("4", "5")}


@pytest.mark.parametrize(
    ("packages", "words"), [({"a": "1"}, "the removal of b 1"), ({"a": "1", "b": "1", "c": "2"}, "the addition of c 2")]
)
def test_a_package_that_came_or_went_is_a_suspect(packages, words):
    report = Lab(packages={"a": "1", "b": "1"}).night(slow={2: 1.2}, packages=packages)
    assert report.findings[0].title.endswith(f"after {words}")


def test_an_added_package_leaves_a_findings_id_as_it_was():
    same, more = (
        Lab(packages={"a": "1"}).night(slow={2: 1.2}, packages=packages, commit=sha(6), commits=[]).findings[0]
        for packages in ({"a": "1"}, {"a": "1", "b": "1"})
    )
    assert (same.id, same.blame, more.blame) == (more.id, "unattributed", "environment")


def test_clocks_and_throttling_under_load_are_stated():
    capped = {"ours_sm_clock_mhz": 1600, "ours_throttle_reasons": "sw_power_cap"}
    assert changes({"properties": {"ours_sm_clock_mhz": 1980}}, {"properties": capped}) == {
        "sm_clock_under_load_mhz": (1980, 1600),
        "throttle_reasons": ("none", "sw_power_cap"),
    }


def test_a_clock_read_once_gives_way_to_those_under_load():
    nights = [{"properties": {"ours_sm_clock_mhz": 1980}, "environment": {"sm_clock_mhz": now}} for now in (1980, 1400)]
    assert changes(*nights) == {}


def test_a_dependency_bump_that_slows_only_the_subject_is_a_suspect():
    lab = Lab(tests=2, packages={"triton": "3.5"})
    lab.night(without=[bench_id(index) for index in range(16)], packages={"triton": "3.6"})
    report = lab.night(slow={2: 1.2}, packages={"triton": "3.6"})
    (finding,) = findings(report, "regression")
    assert report.status == "fail"
    assert [change.key for change in finding.environment_suspects] == ["packages.triton"]
    assert report.environment_changes == finding.environment_suspects
    assert finding.title.endswith("after triton 3.5 to 3.6")


def test_on_the_same_commit_the_bump_takes_the_blame():
    report = Lab(packages={"triton": "3.5"}).night(slow={2: 1.2}, packages={"triton": "3.6"}, commit=sha(6), commits=[])
    assert (report.status, report.findings[0].blame) == ("fail", "environment")


@pytest.mark.parametrize(
    ("first", "second", "different"),
    [
        ({"torch": "2.1"}, {"torch": "2.10"}, True),
        ({"compiler": "gcc"}, {"compiler": "clang"}, True),
        ({"packages.sgl_kernel": "1"}, {"packages.sgl_kernel": "2"}, True),
        ({"torch": "2.10"}, {"torch": "2.10", "python": "3.12"}, False),
        (
            {"hostname": "a", "cpu": "Chip A", "device_index": 0},
            {"hostname": "b", "cpu": "B", "device_index": 3},
            False,
        ),
        ({"sm_clock_mhz": 1980, "gpus": 8}, {"sm_clock_mhz": 1545, "gpus": 8.0}, False),
    ],
)
def test_legs_differ_in_what_was_chosen_and_not_in_the_machine_that_took_the_job(first, second, different):
    assert different_legs(first, second) == different_legs(second, first) == different
