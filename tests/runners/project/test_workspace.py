"""What a measured Python other than the runner's own can import."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import nightbench
from nightbench_runners.machine.cards import Card
from nightbench_runners.measured import workload as old_module
from nightbench_runners.project.config import Config, Suite
from nightbench_runners.project.workspace import Workspace
from tests.runners.projects import QUICK, outcomes, run, write

SUITE = '[suites.a]\npytest = ""'


def test_the_workload_api_is_the_same_under_both_names():
    assert (nightbench.workload, nightbench.Workload) == (old_module.workload, old_module.Workload)


def test_importing_everything_public_needs_no_pytest():
    program = "import sys; sys.modules['pytest'] = None; from nightbench import *; Client"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_python_without_nightbench_runs_a_workload(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".bare"], check=True)
    # It is given pytest and torch, and none of the `.pth` files through which a checkout is installed.
    (packages,) = (tmp_path / ".bare").glob("lib/*/site-packages")
    for name, entry in installed_entries().items():
        if "nightbench" not in name and entry.suffix != ".pth":
            (packages / name).symlink_to(entry)
    test = """
        import importlib.util, sys
        before = set(sys.modules)
        from nightbench import Workload, workload
        added = set(sys.modules) - before
        import torch

        def test_nothing_else_comes_with_it():
            assert importlib.util.find_spec("nightbench.client") is None
            assert {name for name in added if name.partition(".")[0] not in sys.stdlib_module_names} == {"nightbench"}

        @workload()
        def negate():
            return Workload(inputs=[torch.ones(3)], subject=torch.neg, reference=torch.neg)
    """
    config = f'python = "{tmp_path}/.bare/bin/python"\n{QUICK}PYTHONPATH = ""\n{SUITE}'
    snapshot = run(tmp_path, config, {"test_a.py": test})
    assert outcomes(snapshot) == {"test_nothing_else_comes_with_it": "passed", "test_negate": "passed"}


def installed_entries():
    """The files and folders of the directories that hold pytest and torch, by name."""
    folders = {Path(find_spec(name).origin).parents[1] for name in ("pytest", "torch")}
    return {entry.name: entry for folder in folders for entry in folder.iterdir()}


def test_a_python_that_has_nightbench_keeps_its_client(tmp_path):
    test = "def test_client():\n    from nightbench import Client, workload\n"
    snapshot = run(tmp_path, f'python = "{sys.executable}"\n{QUICK}{SUITE}', {"test_a.py": test})
    assert outcomes(snapshot) == {"test_client": "passed"}


def test_a_projects_python_path_does_not_hide_a_nightbench_that_is_itself_on_that_path(tmp_path, monkeypatch):
    """As after `pip install --target`. Whatever else the runner's path holds is replaced, as the project asks."""
    write(tmp_path, {"target/nightbench_runners/__init__.py": "", "other/kernels.py": ""})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", "other:target")
    config = Config(suites={"a": Suite(pytest=[])}, env={"PYTHONPATH": "$NIGHTBENCH_REPO/src"})
    launch = Workspace(tmp_path, config, tmp_path / "scratch").launch(["true"], Card())
    assert launch.variables["PYTHONPATH"] == f"{tmp_path}/src:{tmp_path}/target"
