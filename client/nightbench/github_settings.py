"""The GitHub repository that a CI job's variables name."""

import os

from nightbench_publish.github import API_URL, GitHub
from nightbench_schemas.errors import NightbenchError


def configured_github(option: str) -> GitHub:
    """`option` is the one that needs it."""
    missing = [name for name in ("GITHUB_TOKEN", "GITHUB_REPOSITORY") if not os.environ.get(name)]
    if missing:
        raise NightbenchError(f"{option} needs {' and '.join(missing)} to be set")
    api_url = os.environ.get("GITHUB_API_URL") or API_URL
    return GitHub(os.environ["GITHUB_REPOSITORY"], os.environ["GITHUB_TOKEN"], api_url)
