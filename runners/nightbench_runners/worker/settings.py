"""What a worker may run, and where it keeps things. None of it comes from the service."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from nightbench_runners.environment import DIGEST_VARIABLE
from nightbench_runners.project.process import public_variables
from nightbench_schemas.api import PROJECT_NAME
from nightbench_schemas.broker import embedded_broker, embedded_broker_file
from nightbench_schemas.errors import NightbenchError

_SECRET_NAME = re.compile(r"(^|_)(TOKEN|SECRET|PASSWORD|ASKPASS|API_KEY)(_|$)|^SSH_AUTH_SOCK$|^GIT_CONFIG_")
# Shorter values, such as a password of "1", would be found in harmless variables.
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class Source:
    url: str
    """Whatever git can fetch from."""
    folder: str = ""
    """Where `nightbench.toml` is, within the repository."""


@dataclass(frozen=True)
class Settings:
    sources: dict[str, Source]
    """By project."""
    builtin: bool
    pull_requests: bool
    folder: Path
    broker_url: str
    passed: Sequence[str] = ()
    """Variables that jobs get although they are named like secrets."""

    def job_variables(self) -> dict[str, str]:
        """The runner's environment variables. Code under test can inherit no others."""
        addresses = [self.broker_url, *(source.url for source in self.sources.values())]
        known = [os.environ.get("NIGHTBENCH_TOKEN", "").strip(), self.broker_url, *map(_password, addresses)]
        secrets = [secret for secret in known if len(secret) >= _SHORTEST_SECRET]
        variables = {
            name: value
            for name, value in public_variables().items()
            if (name in self.passed or not _SECRET_NAME.search(name)) and not any(each in value for each in secrets)
        }
        return variables | {name: os.environ[name] for name in [DIGEST_VARIABLE] if name in os.environ}


def parse_sources(entries: Sequence[str]) -> dict[str, Source]:
    """Parses entries of the form `PROJECT=REPOSITORY[#FOLDER]`. Errors leave out what may hold a password."""
    sources = {}
    for entry in entries:
        project, _, place = entry.partition("=")
        url, _, folder = place.partition("#")
        if not (re.fullmatch(PROJECT_NAME, project) and url) or url.startswith("-"):
            raise NightbenchError("--allow takes PROJECT=REPOSITORY, such as kernels=https://example.com/kernels.git")
        if folder.startswith("/") or ".." in PurePosixPath(folder).parts:
            raise NightbenchError(f"--allow {project}: the folder after `#` must lie within the repository")
        if project in sources:
            raise NightbenchError(f"--allow names the project {project} twice, and a project has one repository")
        if ":" not in url.partition("/")[0]:
            if not Path(url).expanduser().exists():
                raise NightbenchError(f"--allow {project}: there is no repository at {url}")
            url = str(Path(url).expanduser().resolve())
        sources[project] = Source(url, folder)
    return sources


def find_broker() -> str:
    if url := os.environ.get("NIGHTBENCH_BROKER_URL"):
        return url
    data_dir = Path(os.environ.get("NIGHTBENCH_DATA_DIR") or "nightbench-data")
    if not embedded_broker_file(data_dir).parent.is_dir():
        raise NightbenchError(
            "no broker is named: set NIGHTBENCH_BROKER_URL as the service has it or, for a service on this machine"
            " that has none, NIGHTBENCH_DATA_DIR"
        )
    return embedded_broker(data_dir)


def _password(url: str) -> str:
    try:
        return unquote(urlsplit(url).password or "")
    except ValueError:
        return ""
