"""Forks of a preloader, with small stand-ins for the installed packages."""

import os
import sys

import pytest

from nightbench_runners.project.preloading import Preloaders
from nightbench_runners.project.process import Launch
from tests.runners.projects import alive, write

NOTE_IMPORT = """
import os
with open(os.environ["NOTES"], "a") as notes:
    print(__name__, file=notes)
SETTING = os.environ.get("SETTING")
"""
INSTALLED = {
    "site-packages/heavy.py": NOTE_IMPORT,
    "site-packages/unused.py": NOTE_IMPORT,
    "site-packages/threaded.py": "from threading import *\nThread(target=Event().wait, daemon=True).start()",
    # Standing in for pytest keeps these tests quick. It runs the checkout's `suite.py`.
    "site-packages/pytest/__init__.py": "",
    "site-packages/pytest/__main__.py": "import suite",
}


@pytest.fixture
def run(tmp_path):
    write(tmp_path, INSTALLED)
    preloaders = Preloaders(tmp_path)

    def run(checkout, suite, timeout=60, **files):
        folder = write(tmp_path / checkout, {"suite.py": suite} | {f"src/{name}.py": files[name] for name in files})
        path = os.pathsep.join([str(folder / "src"), str(tmp_path / "site-packages")])
        launch = Launch(
            [sys.executable, "-m", "pytest"], folder, {"PYTHONPATH": path, "NOTES": str(tmp_path / "notes")}
        )
        return preloaders.run(launch, [folder], tmp_path / "log", timeout, lambda: False)

    yield run
    preloaders.close()


def test_installed_packages_are_imported_once_and_each_checkout_keeps_its_own_code(run, tmp_path):
    suite = "import importlib.util, heavy, ours\nimportlib.util.find_spec('unused')\nprint(ours.NAME)"
    assert [run(name, suite, ours=f"NAME = {name!r}").output for name in "abcd"] == [*"abcd"]
    # Once by the first fork, and once by the preloader.
    assert (tmp_path / "notes").read_text().split() == ["heavy", "heavy"]


def test_later_forks_find_tritons_hash_of_itself_ready(run, tmp_path):
    cache = "import functools\ntriton_key = functools.cache(lambda: 'key')"
    write(tmp_path / "site-packages/triton", {"__init__.py": "", "runtime/__init__.py": "", "runtime/cache.py": cache})
    suite = "from triton.runtime.cache import triton_key\nprint(triton_key.cache_info().currsize)"
    assert [run("a", suite).output for _ in range(2)] == ["0", "1"]


def test_a_checkout_that_replaces_a_package_or_sets_a_variable_for_it_is_not_given_the_preloaded_one(run):
    suite = "import heavy\nprint(heavy.SETTING)"
    assert run("a", suite).output == "None"
    assert run("b", suite, heavy="SETTING = 'replaced'").output == "replaced"
    assert run("c", f"import os\nos.environ['SETTING'] = 'set'\n{suite}").output == "set"


def test_a_package_that_starts_a_thread_is_imported_by_each_process(run, tmp_path):
    suite = "import heavy, threaded, threading\nprint(threading.active_count())"
    assert [run("a", suite).output for _ in range(2)] == ["2", "2"]
    imports = (tmp_path / "notes").read_text()
    assert (run("a", suite).output, (tmp_path / "notes").read_text()) == ("2", imports)


def test_a_fork_that_exits_crashes_or_hangs_costs_only_itself(run):
    assert run("a", "raise SystemExit(3)").status == 3
    assert run("b", "import os\nos.abort()").signal_name == "SIGABRT"
    hung = run("c", "import os, time\nprint(os.getpid(), flush=True)\ntime.sleep(60)", timeout=2)
    assert (hung.fault, alive(hung.output)) == ("hang", False)
    assert run("d", "print('next')").output == "next"


def test_a_preloader_that_dies_is_done_without(run, tmp_path):
    write(
        tmp_path, {"site-packages/picky.py": "import os\nif 'PYTORCH_NVML_BASED_CUDA_CHECK' in os.environ: os.abort()"}
    )
    run("a", "import picky")
    assert [run("a", "import picky\nprint('ran')").output for _ in range(2)] == ["ran", "ran"]
