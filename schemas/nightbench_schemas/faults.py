"""Pydantic's complaints in the words of the person who wrote the value."""

from collections.abc import Mapping
from typing import Any

from nightbench_schemas.api import PROJECT_NAME
from nightbench_schemas.base import ONE_LINE, SHA, WEB_URL, WITHOUT_NUL
from nightbench_schemas.fleet_settings import SUITE_NAME
from nightbench_schemas.github import REPOSITORY

RULES = {
    SHA: "it must be a commit hash of 4 to 64 hexadecimal digits",
    ONE_LINE: "it must be one line, without control characters",
    WITHOUT_NUL: "it must not hold a NUL character",
    WEB_URL: "it must be an http:// or https:// address, without spaces",
    PROJECT_NAME: "a project's name is up to 64 letters, digits, '.', '_' and '-', and begins with a letter or digit",
    SUITE_NAME: "a suite's name is up to 80 letters, digits, '.', '_' and '-', and begins with a letter or digit",
    REPOSITORY: "it must be a repository, as `owner/name`",
}


def cause_of(fault: Mapping[str, Any]) -> str:
    """What is wrong, for one entry of `ValidationError.errors()`. The value is left out, since it may be a secret."""
    pattern = fault.get("ctx", {}).get("pattern")
    return RULES.get(pattern) or str(fault["msg"]).removeprefix("Value error, ")
