"""Runs a folder of example scripts as tests, each in a process of its own."""

import time
from pathlib import Path

from nightbench_runners.project.process import run_child
from nightbench_runners.results import Result
from nightbench_runners.suites.task import Task

EXIT_SKIPPED = 77
"""Automake, Meson and CTest read this status as a skip too."""


def run_scripts(task: Task) -> None:
    scripts = _find(task.workspace.repo, task.suite.scripts or "")
    if not scripts:
        task.record_no_results(f"no script matches {task.suite.scripts}")
    selection = task.scope.selection
    cases = {f"{'.'.join(script.parent.parts)}::{script.name}".removeprefix("::"): script for script in scripts}
    cases = {
        case: path for case, path in cases.items() if selection.wants(case, task.suite.tier) and selection.owns(case)
    }
    task.results.expect(cases)
    deadline = time.monotonic() + task.suite.timeout
    for case, script in cases.items():
        limit = min(task.suite.case_timeout, deadline - time.monotonic())
        result = _run(task, case, script, limit)
        if result.properties.get("fault") == "hang" and limit < task.suite.case_timeout:
            task.results.lost(f"The suite {task.name} was stopped at its time limit of {task.suite.timeout:g} s.")
            return
        task.record(result)


def _find(repo: Path, where: str) -> list[Path]:
    """The scripts to run. Names that start with `_` or `.` are left out."""
    folder = repo / where
    found = [*folder.rglob("*.py"), *folder.rglob("*.sh")] if folder.is_dir() else repo.glob(where)
    return sorted(path.relative_to(repo) for path in found if path.is_file() and not path.name.startswith(("_", ".")))


def _run(task: Task, case: str, script: Path, limit: float) -> Result:
    def poll() -> bool:
        task.results.on_poll()
        return False

    interpreter = {".py": [task.workspace.python], ".sh": ["bash"]}.get(script.suffix, ["env"])
    ending = run_child(task.launch([*interpreter, f"./{script}"]), task.log, limit, poll)
    seconds, last_line = round(ending.seconds, 3), ending.output.rpartition("\n")[2]
    if ending.status == 0:
        return Result(case, task.kind, "passed", seconds)
    if ending.status == EXIT_SKIPPED:
        return Result(case, task.kind, "skipped", seconds, last_line)
    message = f"The script {ending.describe(limit)}"
    if ending.status is None or ending.signal_name:
        return Result(case, task.kind, "failed", seconds, message, ending.output, {"fault": ending.fault})
    return Result(case, task.kind, "failed", seconds, last_line or message, ending.output)
