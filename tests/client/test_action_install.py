"""The action's installation step: the packages that it takes, and the library that its Python needs."""

import os
import re
import sys
from importlib.metadata import packages_distributions

import grimp

from tests.client.workflows import ACTION, must_pass, shell
from tests.support.shared_data import ROOT

OURS = ("nightbench", "nightbench_publish", "nightbench_schemas", "nightbench_snapshots", "nightbench_verdicts")
# Like setup-python's, it starts only if it finds its library. Its environments and commands are copies of itself.
PYTHON = """#!/bin/sh
case $LD_LIBRARY_PATH in "$TOOL/lib:"*) ;; *) echo "libpython not found"; exit 127;; esac
if [ "$3" = venv ]; then mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && cp "$0" "$4/bin/nightbench"; fi
echo "$LD_LIBRARY_PATH $*"
"""


def test_the_action_installs_pinned_what_upload_and_gate_import_and_no_more():
    graph = grimp.build_graph(*OURS, include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None)
    starts = ("nightbench.cli", "nightbench.commands.upload", "nightbench.commands.gate")
    reached = set().union(*map(graph.find_upstream_modules, starts))
    outside = {name for name in reached if not name.startswith("nightbench")} - sys.stdlib_module_names
    providers = packages_distributions()
    # Pydantic brings its own core.
    needed = {providers[name][0].lower() for name in outside - {"pydantic_core"}} | {"hatchling"}
    listed = set(re.findall(r"^[\w-]+$", (ROOT / "client" / "requirements.txt").read_text(), re.M))
    assert listed == needed
    assert listed <= set(re.findall(r"^([\w-]+)==", (ROOT / "constraints.txt").read_text().lower(), re.M))


def test_its_python_finds_its_library_in_every_step(tmp_path):
    python, outputs = tmp_path / "my tools" / "bin" / "python", tmp_path / "outputs"
    python.parent.mkdir(parents=True)
    python.write_text(PYTHON)
    python.chmod(0o755)
    variables = {"PATH": os.environ["PATH"], "TOOL": python.parents[1], "LD_LIBRARY_PATH": "/cuda", "PYTHON": python}
    variables |= {"RUNNER_TEMP": tmp_path / "my temp", "GITHUB_OUTPUT": outputs, "GITHUB_ACTION_PATH": ROOT}
    (step,) = (step for step in ACTION["runs"]["steps"] if step.get("id") == "install")
    must_pass(shell(step["run"], tmp_path, variables))
    command = outputs.read_text().strip().removeprefix("command=")
    done = shell('"$COMMAND" gate "a b"', tmp_path, variables | {"COMMAND": command})
    assert done.stdout == f"{python.parents[1]}/lib:/cuda gate a b\n"
