"""Throw-away projects for the runner's benchmarks."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

IDENTITY = ["-c", "user.name=Nightbench", "-c", "user.email=nightbench@example.invalid"]


def commit(repo: Path, subject: str, files: dict[str, str]) -> None:
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    for arguments in (["init", "-q", "-b", "main"], ["add", "--", *files], [*IDENTITY, "commit", "-q", "-m", subject]):
        subprocess.run(["git", "-C", repo, *arguments], check=True, stderr=subprocess.DEVNULL)


def variables_for(release: Path | None) -> dict[str, str]:
    """The environment in which Python finds the release that is installed in that folder, or else this one."""
    path = os.pathsep.join(filter(None, [release and str(release.resolve()), os.environ.get("PYTHONPATH")]))
    return os.environ | ({"PYTHONPATH": path} if path else {})


def nightbench(*arguments: object, release: Path | None = None) -> None:
    command = [sys.executable, "-m", "nightbench", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=variables_for(release))
    if done.returncode:
        raise SystemExit(f"nightbench {arguments[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}")


def in_a_fork(function, *arguments):
    """The function's result in a new process, with a device context of its own. This one must not use the device."""
    # Torch, and what the first backward pass would otherwise import in every process.
    import torch.fx.experimental.symbolic_shapes  # noqa: F401

    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def conclude(goals: dict[str, bool]) -> None:
    for goal, met in goals.items():
        print(f"{'met   ' if met else 'MISSED'}  {goal}")
    raise SystemExit(0 if all(goals.values()) else 1)
