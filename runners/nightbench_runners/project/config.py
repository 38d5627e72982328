"""`nightbench.toml`: a project's set-up and suites."""

import shlex
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, StringConstraints, ValidationError, model_validator

from nightbench_runners.machine.checks import Checks
from nightbench_schemas.base import Name, StrictModel, Tier
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.faults import cause_of
from nightbench_schemas.fleet_settings import SuiteName
from nightbench_schemas.mapping import ColumnMapping
from nightbench_schemas.metrics import Metric

FILE_NAME = "nightbench.toml"
PACKAGE = Path(__file__).parents[1]

Text = Annotated[str, StringConstraints(min_length=1, pattern=r"^[^\x00]*$")]
Words = Annotated[list[Text], BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)]
"""A list of arguments, or one string that is split as a shell would split it."""
Several = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Variables = dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Text | Literal[""]]


class ConfigError(NightbenchError):
    """`nightbench.toml` cannot be used."""


class Suite(StrictModel):
    kind: Literal["test", "benchmark"] | None = None
    """Unset, a pytest or scripts suite is tests, and a command's cases are what its report shows them to be."""
    pytest: Words | None = None
    """Arguments of pytest."""
    command: Text | None = None
    """A shell command that writes JUnit XML."""
    results: Several = []
    """Patterns for the files that the command writes, besides those in `$NIGHTBENCH_RESULTS`."""
    splits: bool = False
    """Whether the command runs only its share of the cases, given `$NIGHTBENCH_SHARD`."""
    scripts: Text | None = None
    """A folder of scripts, or a pattern for them; each is a case that passes by exiting with 0."""
    tier: Tier = "nightly"
    """The tier of the cases that declare none."""
    timeout: PositiveFloat = 6 * 3600
    case_timeout: PositiveFloat = 600
    devices: int = Field(1, ge=1, le=256, strict=True)
    """How many cards its processes see at once, for collectives."""
    machine_code: bool = True
    """Whether workloads' kernels are identified, which takes CUPTI from any other tool in the process."""
    env: Variables = {}

    @model_validator(mode="after")
    def _one_way_to_run(self) -> Self:
        if [self.pytest, self.command, self.scripts].count(None) != 2:
            raise ValueError("give exactly one of `pytest`, `command` and `scripts`")
        if self.command is None and (self.results or self.splits):
            raise ValueError("`results` and `splits` go with `command`")
        if self.command is not None and "case_timeout" in self.model_fields_set:
            raise ValueError("the cases of a `command` cannot be timed out one by one; use `timeout`")
        if any(Path(pattern).is_absolute() for pattern in [*self.results, self.scripts or ""]):
            raise ValueError("`results` and `scripts` are relative to the repository")
        return self


class Config(StrictModel):
    suites: dict[SuiteName, Suite] = Field(min_length=1)
    subject: Name | None = None
    testbed: Name | None = None
    setup: Several = []
    """Shell commands that build the project."""
    setup_timeout: PositiveFloat = 3600
    python: Text | None = None
    """The interpreter of pytest and of scripts; by default the runner's own, or `python3` in an image."""
    preload: bool = True
    """Whether an A/B's pytest processes are forked from one that has imported the installed packages."""
    env: Variables = {}
    image: Annotated[str, StringConstraints(pattern=r"^[^\s\x00-]\S*$")] | None = None
    engine: Text = "docker"
    engine_args: Words = []
    probe: Words | None = None
    checks: Checks = Checks()
    metrics: dict[Name, Metric] = {}
    tables: list[ColumnMapping] = []
    """How to read the tables that commands write."""

    def chosen(self, names: Sequence[str]) -> dict[str, Suite]:
        """The named suites, or all, in the order of the file."""
        if unknown := [name for name in names if name not in self.suites]:
            raise ConfigError(f"there is no suite {unknown[0]!r}; the suites are {', '.join(self.suites)}")
        return {name: suite for name, suite in self.suites.items() if not names or name in names}


class BuiltinConfig(Config):
    """The built-in suites, which are known to need torch."""


def find_config(repo: Path, file: Path | None = None) -> Config:
    """`file`, else the repository's own, else the built-in suites."""
    if not repo.is_dir():
        raise ConfigError(f"{repo} is not a folder")
    if file is None and not (repo / FILE_NAME).exists():
        return builtin_config()
    return read_config(file or repo / FILE_NAME)


def read_config(file: Path) -> Config:
    try:
        return Config.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ConfigError(f"{file} is not valid TOML: {error}") from None
    except ValidationError as error:
        causes = [
            ".".join(map(str, each["loc"]))
            + ": "
            + ("no such setting" if each["type"] == "extra_forbidden" else cause_of(each))
            for each in error.errors()
        ]
        raise ConfigError(f"{file}: {'; '.join(causes)}") from None


def builtin_config() -> Config:
    folder = PACKAGE / "builtin"
    arguments = ["-c", str(folder / "pytest.ini"), "--rootdir", str(PACKAGE), "--noconftest", str(folder)]
    return BuiltinConfig(
        subject="nightbench",
        # One thread, because threads that wait for a busy core make times on a CPU differ a hundredfold.
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "OMP_NUM_THREADS": "1"},
        suites={"tests": Suite(pytest=arguments), "benchmarks": Suite(pytest=arguments, kind="benchmark")},
    )
