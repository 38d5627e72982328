import pytest

from nightbench_runners.calibrate import calibrate_testbed
from nightbench_runners.errors import RefusedError, RunError
from nightbench_runners.machine.saved_ceilings import ceilings_file, load_ceilings
from nightbench_runners.project.config import find_config
from tests.runners.projects import card, probe, run, write

SCRIPTS = '[suites.a]\nscripts = "*.sh"\n'


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def test_measured_ceilings_travel_with_later_runs_of_that_testbed(tmp_path, nightbench):
    measured = nightbench("calibrate", "--device", "cpu", "--testbed", "../desk", "--json", cwd=tmp_path).json
    assert measured["source"] == "measured"
    assert 1e-5 < measured["bandwidth_tbs"] < 5
    assert set(measured["tflops"]) == {"fp32", "fp64"}
    assert run(tmp_path, 'testbed = "../desk"\n' + SCRIPTS, {"a.sh": ""}).meta.ceilings.model_dump() == measured
    assert run(tmp_path, 'testbed = "other"\n' + SCRIPTS).meta.ceilings is None


def test_a_busy_card_is_not_calibrated(tmp_path):
    write(tmp_path, {"nightbench.toml": probe(tmp_path, card(utilisation=80)) + "checks.settle_s = 0\n" + SCRIPTS})
    with pytest.raises(RefusedError, match="80% utilisation"):
        calibrate_testbed(tmp_path, find_config(tmp_path), None, None)


def test_a_damaged_file_is_named():
    ceilings_file("desk").parent.mkdir(parents=True)
    ceilings_file("desk").write_text("{")
    with pytest.raises(RunError, match=r"desk\.json holds no ceilings"):
        load_ceilings("desk")
