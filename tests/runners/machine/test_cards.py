"""Suites that need several cards at once."""

import pytest

from nightbench_runners.machine.cards import Card, join_cards
from tests.runners.projects import card, outcomes, probe, run

CONFIG = """
[suites.alone]
scripts = "alone.sh"
[suites.together]
scripts = "together.*"
devices = 2
"""
NOTING = dict.fromkeys(["alone.sh", "together.sh"], "echo $TEST_CARD $NIGHTBENCH_DEVICES >> ran")
ALL_REDUCE = """
    import os
    import torch, torch.distributed as distributed

    cards = os.environ["TEST_CARD"].split(",")
    child = os.fork()
    rank = int(child == 0)
    size = int(os.environ["NIGHTBENCH_DEVICES"])
    distributed.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=size)
    distributed.all_reduce(total := torch.tensor(int(cards[rank])))
    distributed.destroy_process_group()
    assert total == 1 + 2
    assert rank or os.waitpid(child, 0)[1] == 0
"""


def three_cards(folder):
    return probe(folder, card(0), card(1), card(2))


@pytest.mark.parametrize(
    ("devices", "alone", "together"), [([], "1", "0,1 2"), (["2,1"], "2 1", "2,1 2"), (["0,1,2"], "0 1", "0,1 2")]
)
def test_a_suite_sees_as_many_cards_as_it_asks_for(tmp_path, devices, alone, together):
    run(tmp_path, three_cards(tmp_path) + CONFIG, NOTING, devices=devices)
    assert (tmp_path / "ran").read_text().splitlines() == [alone, together]


def test_a_collective_runs_over_the_named_cards(tmp_path):
    files = {"alone.sh": "true", "together.py": ALL_REDUCE}
    config = three_cards(tmp_path) + 'env = { GLOO_SOCKET_IFNAME = "lo" }\n' + CONFIG
    assert outcomes(run(tmp_path, config, files, devices=["1", "2"])) == {"alone.sh": "passed", "together.py": "passed"}


def test_with_too_few_cards_the_run_is_incomplete_and_an_overridden_variable_is_named(tmp_path):
    snapshot = run(tmp_path, three_cards(tmp_path) + 'env = { TEST_CARD = "0,1" }\n' + CONFIG, NOTING, devices=["1"])
    assert outcomes(snapshot) == {"alone.sh": "passed"}
    assert snapshot.incomplete == ["The suite together needs 2 devices at once, and the run has 1."]
    assert any("alone sets TEST_CARD, which the choice of device overrides" in each for each in snapshot.warnings)


def test_amd_cards_are_numbered_again_behind_the_runtimes_list():
    cards = [Card(object(), {"ROCR_VISIBLE_DEVICES": index, "HIP_VISIBLE_DEVICES": "0"}) for index in "30"]
    assert join_cards(cards, 2).variables == {"ROCR_VISIBLE_DEVICES": "3,0", "HIP_VISIBLE_DEVICES": "0,1"}
