import os
import subprocess
import sys

import pytest

from tests.client.helpers import meta_of_night, write_run
from tests.support.nights import sha
from tests.support.service import NIGHTBENCH

HEAVY = {"torch", "pandas", "fastapi", "numpy", "sqlalchemy", "lxml", "authlib", "cryptography"}
LIST_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from nightbench.cli import main
main()
"""


def imported_by(*arguments):
    done = subprocess.run([sys.executable, "-c", LIST_MODULES, *arguments], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


def test_help_lists_the_commands(nightbench):
    lines = [line.split(maxsplit=1) for line in nightbench("--help").out.splitlines()]
    assert ["gate", "Say whether a commit may go in, for a CI job."] in lines
    assert nightbench("--version").out.startswith("nightbench ")


def test_help_imports_no_command():
    modules = imported_by("--help")
    assert "nightbench.cli" in modules
    assert not modules & {*HEAVY, "typer", "httpx", "pydantic"}


def test_a_whole_gate_imports_nothing_heavy(quiet_nights):
    modules = imported_by("gate", "--commit", sha(3), "--markdown", "gate.md")
    assert "nightbench.client" in modules
    assert not modules & HEAVY


@pytest.mark.parametrize("arguments", [["gaet"], ["gate"], ["show"], ["upload", "x", "-p", "p", "--pr", "seven"]])
def test_bad_usage_exits_with_2(nightbench, arguments):
    assert nightbench(*arguments, status=2).err


def test_a_console_without_unicode_still_gets_the_report(tmp_path):
    nights = [write_run(tmp_path / f"n{n}", {"op3": 0.8} if n == 2 else {}, **meta_of_night(n)) for n in (0, 1, 2)]
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*NIGHTBENCH, "diff", *nights], env=env, capture_output=True, check=True)
    assert b"800 ?s" in done.stdout


def test_a_repository_path_is_no_project_name(nightbench):
    error = nightbench("gate", "--project", "org/kernels", "--commit", sha(1), status=2).err
    assert "--project 'org/kernels': a project's name is" in error


def test_another_package_adds_a_command_that_is_imported_only_when_called(tmp_path):
    module = '# A licence.\n"""Greet someone.\n\nMore."""\nprint("imported")\ndef greet(name: str): print("hi", name)\n'
    (tmp_path / "greeter.py").write_text(module)
    metadata = tmp_path / "greeter-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: greeter\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[nightbench.commands]\ngreet = greeter:greet\n")

    def output(*arguments):
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([*NIGHTBENCH, *arguments], env=env, text=True).splitlines()

    listing = output("--help")
    assert ["greet", "Greet someone."] in [line.split(maxsplit=1) for line in listing]
    assert "imported" not in listing
    assert output("greet", "Ada") == ["imported", "hi Ada"]
