import shutil

import pytest

from nightbench_runners.measured.plan import Selection
from tests.runners.projects import outcomes, rows, run

REPORT = """
    <testsuite><properties><property name="subject" value="ours"/></properties>
    <testcase classname="k" name="fast"><properties>
      <property name="ours_latency_ms" value="0.0025"/><property name="torch-ref_latency_ms" value="0.0050"/>
      <property name="shape" value="8x8"/></properties></testcase>
    <testcase classname="k" name="wrong"><failure message="off by one">trace</failure></testcase>
    </testsuite>
"""
PASSING = '<testsuite><testcase classname="k" name="fine"/></testsuite>'


def suite(command, more="", name="a"):
    return f"[suites.{name}]\ncommand = '{command}'\n{more}\n"


def test_a_report_is_taken_over_with_its_readings_and_their_rounding(tmp_path):
    snapshot = run(tmp_path, suite("cp report $NIGHTBENCH_JUNIT; exit 1"), {"report": REPORT})
    cases = rows(snapshot)
    assert cases["fast"].items() >= {"kind": "benchmark", "torch-ref_latency_ms": "0.0050", "shape": "8x8"}.items()
    assert (cases["wrong"]["outcome"], cases["wrong"]["message"]) == ("failed", "off by one")
    assert snapshot.readings.resolution["latency_ms"] == pytest.approx([0.0001, 0.0001])
    assert (snapshot.meta.subject, snapshot.incomplete) == ("ours", [])


def test_a_report_left_by_an_earlier_run_is_not_taken(tmp_path):
    files = {"build/old.xml": REPORT, "report": PASSING}
    assert outcomes(run(tmp_path, suite("cp report build/new.xml", 'results = "build/*.xml"'), files)) == {
        "fine": "passed"
    }


def test_a_command_hears_which_cases_are_wanted_and_others_are_dropped(tmp_path):
    config = suite("cp $NIGHTBENCH_CASES wanted; cp report $NIGHTBENCH_JUNIT") + suite("true", name="b")
    snapshot = run(tmp_path, config, {"report": REPORT}, selection=Selection(cases=["k::fast"]))
    assert (outcomes(snapshot), snapshot.incomplete) == ({"fast": "passed"}, [])
    assert (tmp_path / "wanted").read_text() == "k::fast\n"


def test_a_command_hears_its_own_ids_without_labels(tmp_path):
    config = suite("cp $NIGHTBENCH_CASES wanted; cp report $NIGHTBENCH_JUNIT")
    cases = ["k::fast @tiled", "k::fast @executable=norm @split", "k::mul[a @ b]", "k::mul[a @b]"]
    run(tmp_path, config, {"report": REPORT}, selection=Selection(cases=cases))
    assert (tmp_path / "wanted").read_text().splitlines() == ["k::fast", *cases[2:]]


@pytest.mark.parametrize(
    ("command", "more", "kept", "said"),
    [
        (
            "echo linker error: x; echo bye; exit 2",
            "",
            0,
            "exited with status 2 and reported no case (linker error: x)",
        ),
        ("true", "", 0, "reported no case"),
        ("sleep 60", "timeout = 0.1", 0, "time limit of 0.1 s"),
        ("cp report $NIGHTBENCH_JUNIT; exit 3", "", 1, "may be cut short: its command exited with status 3"),
        ("cp report $NIGHTBENCH_JUNIT; kill -SEGV $$", "", 1, "crashed with SIGSEGV"),
        ("head -c -5 report > $NIGHTBENCH_JUNIT", "", 1, "junit.xml"),
    ],
)
def test_a_command_that_ends_badly_makes_the_run_incomplete(tmp_path, command, more, kept, said):
    snapshot = run(tmp_path, suite(command, more), {"report": PASSING})
    assert len(snapshot.cases) == kept
    assert said in " ".join(snapshot.incomplete)


def test_shards_take_whole_commands_in_turn_unless_the_command_splits(tmp_path):
    config = "".join(suite(f"echo {name} >> ran", name=name) for name in "abc")
    config += suite("echo $NIGHTBENCH_SHARD >> ran", "splits = true", "d")
    for index in range(2):
        run(tmp_path, config, selection=Selection(shards=[(index, 2)]))
    assert (tmp_path / "ran").read_text().split() == ["a", "c", "1/2", "b", "2/2"]


@pytest.mark.skipif(not shutil.which("ctest"), reason="ctest is not installed")
def test_ctest(tmp_path):
    tests = "add_test(good true)\nadd_test(bad false)\n"
    snapshot = run(tmp_path, suite("ctest --output-junit $NIGHTBENCH_JUNIT"), {"CTestTestfile.cmake": tests})
    assert (outcomes(snapshot), snapshot.incomplete) == ({"good": "passed", "bad": "failed"}, [])
