"""Measures a testbed's ceilings in the project's own environment, and keeps them for its runs."""

import tempfile
from pathlib import Path

from nightbench_runners.environment import describe_machine
from nightbench_runners.errors import RefusedError, RunError
from nightbench_runners.machine.cards import choose_cards
from nightbench_runners.machine.checks import card_busy
from nightbench_runners.machine.saved_ceilings import save_ceilings
from nightbench_runners.project.config import Config
from nightbench_runners.project.process import run_child
from nightbench_runners.project.workspace import Workspace
from nightbench_schemas.ceilings import Ceilings
from nightbench_schemas.meta import Meta

TIMEOUT_S = 900


def calibrate_testbed(repo: Path, config: Config, device: str | None, testbed: str | None) -> tuple[str, Ceilings]:
    (card,) = choose_cards([device] if device else [], config.probe)
    # Ceilings that are too low would flatter every later run, so a busy card is never just marked.
    if busy := card_busy(card.device, config.checks):
        raise RefusedError(busy)
    with tempfile.TemporaryDirectory(prefix="nightbench-", ignore_cleanup_errors=True) as scratch:
        workspace = Workspace(repo, config, Path(scratch))
        workspace.require("pytest", "torch")
        log = workspace.scratch / "calibrate.log"
        if config.python or config.image:
            workspace.set_up(card, log)
        command = [workspace.python, "-m", "nightbench_runners.measured.ceilings"]
        ending = run_child(workspace.launch(command + ["--accelerated"] * bool(card.device), card), log, TIMEOUT_S)
        name = Meta(testbed=testbed or config.testbed, environment=describe_machine(workspace, card)).testbed_name
    answers = [line for line in ending.output.splitlines() if line.startswith('{"source"')]
    if ending.status != 0 or not answers:
        raise RunError(f"the microbenchmarks {ending.describe(TIMEOUT_S)}\n{ending.output}")
    ceilings = Ceilings.model_validate_json(answers[-1])
    save_ceilings(name, ceilings)
    return name, ceilings
