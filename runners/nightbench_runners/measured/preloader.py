"""A process that imports the installed packages once, and forks a pytest process for each request.

It never touches the device, so each fork makes a context of its own, and it imports nothing of the project's, so one
serves several revisions. What to import it learns from its forks. It runs as a script, on the standard library alone.
"""

import atexit
import contextlib
import ctypes
import gc
import importlib
import json
import os
import runpy
import socket
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NoReturn

Request = dict[str, Any]
"""`arguments`, `folder`, `variables` and `log`; and `own`, the folders of the project's code."""

CUDA_NOT_INITIALIZED = 3
OPENMP_PAUSE_SOFT = 1
CASE_VARIABLE = b"PYTEST_CURRENT_TEST"
"""pytest first sets it when the collection is over."""
QUIET = ("-W", "ignore::pytest.PytestAssertRewriteWarning")
"""pytest warns of each plugin that was imported before it started."""
SPARE_CORES = 4
"""With so many, the imports are made while the first fork makes them too. With fewer, that would disturb its times."""
POLL_S = 0.02
HARMLESS_DEVICES = ("/dev/null", "/dev/urandom", "/dev/random", "/dev/shm", "/dev/pts", "/dev/tty", "/dev/nvidia")
"""NVIDIA's files are opened by its management library too, so there the driver is asked instead."""
SITE_FOLDERS = tuple(folder + os.sep for folder in sys.path if folder.endswith(("site-packages", "dist-packages")))
STARTING_ENVIRONMENT = dict(os.environ)
SET_BY_IMPORTS: dict[str, str] = {}


class Imports:
    """The modules that the forks ask for, one name a line in a file, and how far this process has followed them."""

    def __init__(self, file: Path) -> None:
        self._file = file
        file.touch()
        self._lines = file.open()
        self._safe: list[str] = []
        self.spoiled = False
        """Whether an import has made this process unfit to fork."""

    def follow(self) -> None:
        environment = dict(os.environ)
        while not self.spoiled and (name := self._lines.readline().strip()):
            if name not in sys.modules:
                with contextlib.suppress(Exception, SystemExit):
                    importlib.import_module(name)
                    _fingerprint_triton()
                self.spoiled = threading.active_count() > 1 or _device_is_open()
            if not self.spoiled:
                self._safe.append(name)
        SET_BY_IMPORTS.update(os.environ.items() - environment.items())

    def start_again(self) -> NoReturn:
        """Replaces this process by one that imports only what was safe, and learns no more."""
        self._file.write_text("".join(f"{name}\n" for name in self._safe))
        os.execve(sys.executable, [*sys.orig_argv, "--learnt"], STARTING_ENVIRONMENT)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """In a fork, as the first of `sys.meta_path`: notes each import of an installed module, and finds nothing.

        Nightbench's own are left out, since its built-in suite is among them.
        """
        # A package that merely looks whether another is installed comes here too, by way of `importlib.util`.
        if name.startswith("nightbench") or sys._getframe(2).f_code.co_name != "_find_and_load_unlocked":
            return
        spec = None if path else PathFinder.find_spec(name)
        place = next(iter(path), "") if path else spec and spec.origin
        if place and _is_installed(place):
            with self._file.open("a") as file:
                file.write(f"{name}\n")


def serve(descriptor: int, imports: Imports, *, learning: bool) -> None:
    """Answers each request with the fork's process id, and then with its exit status."""
    # With this, `torch.cuda.is_available()` leaves the driver alone. Many packages call it when they are imported.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    channel = socket.socket(fileno=descriptor)
    alongside = len(os.sched_getaffinity(0)) >= SPARE_CORES
    # A request is only peeked at before the imports, so that it is still there if this process has to start again.
    while channel.recv(1, socket.MSG_PEEK):
        imports.follow()
        if imports.spoiled:
            imports.start_again()
        with channel.makefile("r") as requests:
            request = json.loads(requests.readline())
        _end_openmp_threads()
        gc.freeze()
        if (child := os.fork()) == 0:
            _become(request, channel, imports if learning else None)
        while not (ended := os.waitpid(child, os.WNOHANG if alongside else 0))[0]:
            imports.follow()
            time.sleep(POLL_S)
        channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(ended[1]))


def _fingerprint_triton() -> None:
    """Triton hashes its own installation at a process's first launch, which takes half a second, and remembers it."""
    if cache := sys.modules.get("triton.runtime.cache"):
        cache.triton_key()


def _end_openmp_threads() -> None:
    """An import may have computed something, and a fork would wait for ever for threads that it does not inherit."""
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD).omp_pause_resource_all(OPENMP_PAUSE_SOFT)


def _device_is_open() -> bool:
    with contextlib.suppress(OSError):
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
        if driver.cuCtxGetCurrent(ctypes.byref(ctypes.c_void_p())) != CUDA_NOT_INITIALIZED:
            return True
    opened = [os.path.realpath(link) for link in Path("/proc/self/fd").glob("*")]
    return any(path.startswith("/dev/") and not path.startswith(HARMLESS_DEVICES) for path in opened)


def _become(request: Request, channel: socket.socket, imports: Imports | None) -> NoReturn:
    """Turns this fork into what `python -m pytest` would be."""
    status = 1
    try:
        os.setsid()
        channel.sendall(b"%d\n" % os.getpid())
        channel.close()
        log = os.open(request["log"], os.O_WRONLY | os.O_APPEND)
        for descriptor in (1, 2):
            os.dup2(log, descriptor)
        os.chdir(request["folder"])
        os.environ.clear()
        os.environ.update(request["variables"] | SET_BY_IMPORTS)
        given = request["variables"].get("PYTHONPATH", "").split(os.pathsep)
        sys.path[:] = dict.fromkeys([request["folder"], *map(os.path.abspath, filter(None, given)), *sys.path])
        # What the packages left to do at exit concerns files that the later forks still need.
        atexit._clear()
        _reseed()
        _guard(request)
        if imports:
            sys.meta_path.insert(0, imports)
        status = _run_pytest(request["arguments"][3:])
        atexit._run_exitfuncs()
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        ctypes.CDLL(None).fflush(None)
        os._exit(status)


def _run_pytest(arguments: Sequence[str]) -> int:
    sys.argv = ["pytest", *arguments, *QUIET]
    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


def _reseed() -> None:
    """Every fork would otherwise draw the same numbers, and a flaky test would look steady."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()


def _guard(request: Request) -> None:
    """Starts Python afresh if the preloading could show.

    It could if the project has a module of its own in place of a preloaded one, or sets a variable on import, which a
    package may read on its own import.
    """
    preloaded = _preloaded_packages()
    own, putenv = tuple(folder + os.sep for folder in request["own"]), os.putenv

    def is_own(path: str) -> bool:
        return f"{path}{os.sep}".startswith(own) and not _is_installed(path)

    def start_afresh() -> NoReturn:
        os.chdir(request["folder"])
        os.execvpe(request["arguments"][0], request["arguments"], request["variables"])

    def check_path() -> None:
        folders = [folder for folder in map(os.path.abspath, sys.path) if is_own(folder)]
        specs = (PathFinder.find_spec(name, folders) for name in (*preloaded, "sitecustomize"))
        if any(spec and spec.origin for spec in specs):
            start_afresh()

    def watched_putenv(name: Any, value: Any) -> None:
        if name == CASE_VARIABLE:
            os.putenv = putenv
            check_path()
        else:
            files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
            if is_own(next((file for file in files if not file.startswith("<frozen")), "")):
                start_afresh()
        putenv(name, value)

    check_path()
    os.putenv = watched_putenv


def _preloaded_packages() -> list[str]:
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.items()}
    return [name for name, file in files.items() if "." not in name and isinstance(file, str) and _is_installed(file)]


def _is_installed(path: str) -> bool:
    return f"{path}{os.sep}".startswith(SITE_FOLDERS)


if __name__ == "__main__":
    serve(int(sys.argv[1]), Imports(Path(sys.argv[2])), learning="--learnt" not in sys.argv)
