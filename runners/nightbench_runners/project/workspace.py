"""A checkout with its configuration: how its commands are started, on the host or in its image."""

import json
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from string import Template

import nightbench
from nightbench_runners.errors import RunError, SetupError
from nightbench_runners.machine.cards import Card
from nightbench_runners.measured.inventory import installed_packages
from nightbench_runners.project.config import PACKAGE, BuiltinConfig, Config, Suite
from nightbench_runners.project.container import Container
from nightbench_runners.project.preloading import Preloaders
from nightbench_runners.project.process import ChildExit, Launch, public_variables, run_child

INVENTORY_TIMEOUT_S = 120
SHOWN_LINES = 30
IMAGE_VARIABLES = {
    # The image has no account for the host's user id, and without a name `torch.compile` before 2.13 crashes.
    "USER": "nightbench",
    # Debian's and Ubuntu's pip refuses even `--user` (PEP 668), to protect a system that here lasts for one command.
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
}
# The copy of `nightbench` comes first on the path. With this, it does not hide the modules of an installed one.
_EXTEND_PATH = "\nimport pkgutil\n\n__path__ = pkgutil.extend_path(__path__, __name__)\n"


class Workspace:
    def __init__(self, repo: Path, config: Config, scratch: Path, preloaders: Preloaders | None = None) -> None:
        self.repo = repo.resolve()
        self.config = config
        self.scratch = scratch.resolve()
        self.container = Container(config.engine, config.image, config.engine_args) if config.image else None
        self._own_python = not (config.python or config.image)
        self._preloaders = preloaders if config.preload and not config.image and sys.platform == "linux" else None
        self._packages: dict[str, str] | None = None
        self._site = self.scratch / "site"
        (self.scratch / "home").mkdir(parents=True)
        if not self._own_python:
            _copy_measured_code(self._site)

    @property
    def python(self) -> str:
        default = sys.executable if self._own_python else "python3"
        return _expand(self.config.python, self._known()) if self.config.python else default

    def require_packages(self, suites: Mapping[str, Suite]) -> None:
        if isinstance(self.config, BuiltinConfig):
            self.require("pytest", "torch")
        elif any(suite.pytest is not None for suite in suites.values()) and not self.config.setup:
            self.require("pytest")

    def require(self, *packages: str) -> None:
        if self._own_python and (absent := [name for name in packages if find_spec(name) is None]):
            raise RunError(
                f"this needs {' and '.join(absent)}: install Nightbench with its `runner` extra "
                "(in a checkout, `pip install '.[runner]'`)"
            )

    def launch(self, arguments: Sequence[str], card: Card, variables: Mapping[str, str] | None = None) -> Launch:
        """How to start a command. `variables` override the project's, and both can refer to others as `$NAME`."""
        known = self._known()
        own = {name: value for name, value in known.items() if name.startswith("NIGHTBENCH_")}
        own |= {"NIGHTBENCH_PYTHON": self.python, "PYTHONUNBUFFERED": "1"}
        if self.container:
            own |= IMAGE_VARIABLES | {"HOME": str(self.scratch / "home")}
        for name, value in [*self.config.env.items(), *(variables or {}).items()]:
            own[name] = _expand(value, known | own)
        own |= card.variables
        if not self._own_python:
            inherited = own.get("PYTHONPATH", "" if self.container else known.get("PYTHONPATH", ""))
            own["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self._site), inherited]))
        elif needed := _path_to_runner():
            own["PYTHONPATH"] = os.pathsep.join(filter(None, [(known | own).get("PYTHONPATH"), *needed]))
        if self.container:
            return self.container.launch(arguments, self.repo, own, [self.repo, self.scratch], card)
        return Launch(arguments, self.repo, known | own)

    def run_pytest(self, launch: Launch, log: Path, timeout: float, overdue: Callable[[], bool]) -> ChildExit:
        """Like `run_child`. Where there are preloaders, the process is a fork of one."""
        # A relative path names another interpreter in each checkout.
        if self._preloaders and (Path(self.python).is_absolute() or os.sep not in self.python):
            return self._preloaders.run(launch, [self.repo, self.scratch], log, timeout, overdue)
        return run_child(launch, log, timeout, overdue)

    def set_up(self, card: Card, log: Path) -> None:
        remaining = self.config.setup_timeout
        for command in self.config.setup:
            ending = run_child(self.launch(["sh", "-ec", command], card), log, remaining)
            remaining -= ending.seconds
            if ending.status != 0:
                tail = ending.output.splitlines()[-SHOWN_LINES:]
                what = f"the set-up command `{command}` {ending.describe(self.config.setup_timeout)}"
                raise SetupError("\n".join([what, *tail]))

    def packages(self, card: Card) -> dict[str, str]:
        """What the project's interpreter has installed; nothing where there is no interpreter."""
        if self._packages is None:
            self._packages = self._list_packages(card)
        return self._packages

    def _list_packages(self, card: Card) -> dict[str, str]:
        if self._own_python and "PYTHONPATH" not in self.config.env:
            return installed_packages()
        listing = self.scratch / "packages.json"
        command = [self.python, "-m", "nightbench_runners.measured.inventory"]
        try:
            run_child(self.launch(command, card), listing, INVENTORY_TIMEOUT_S)
            return dict(json.loads(listing.read_text().splitlines()[-1]))
        except (ValueError, IndexError):
            return {}

    def relative(self, text: str) -> str:
        """Removes the checkout's path from the text. It differs between runs and would split one failure into many."""
        return text.replace(f"{self.repo}{os.sep}", "") if self.repo.name else text

    def _known(self) -> dict[str, str]:
        return public_variables() | {"NIGHTBENCH_REPO": str(self.repo), "NIGHTBENCH_SCRATCH": str(self.scratch)}


def _path_to_runner() -> list[str]:
    """The entries of our own `PYTHONPATH` that a pytest process needs, as after `pip install --target`."""
    entries = [Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    needed = (PACKAGE.name, nightbench.__name__, "pytest", "torch")
    return [str(entry) for entry in entries if any((entry / name / "__init__.py").exists() for name in needed)]


def _copy_measured_code(site: Path) -> None:
    """Gives another interpreter the plugin and `from nightbench import workload`, and none of our dependencies."""
    runners, client = site / PACKAGE.name, site / nightbench.__name__
    shutil.copytree(PACKAGE / "measured", runners / "measured", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(PACKAGE / "__init__.py", runners)
    client.mkdir()
    source = Path(nightbench.__file__).read_text(encoding="utf-8")
    (client / "__init__.py").write_text(source + _EXTEND_PATH, encoding="utf-8")


def _expand(text: str, known: Mapping[str, str]) -> str:
    return Template(text).safe_substitute(defaultdict(str, known))
