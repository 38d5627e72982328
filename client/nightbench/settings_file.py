"""A project's settings as people write them: a TOML or JSON file."""

import json
import tomllib
from pathlib import Path
from typing import Any

from nightbench_schemas.errors import NightbenchError


def read_settings(path: Path) -> dict[str, Any]:
    try:
        content = path.read_text(encoding="utf-8-sig")
        is_json = path.suffix == ".json" or content.lstrip().startswith("{")
        settings = json.loads(content) if is_json else tomllib.loads(content)
        # TOML has dates and infinities, which JSON cannot carry to the service.
        json.dumps(settings, allow_nan=False)
    except OSError as error:
        raise NightbenchError(f"{path}: {error.strerror}") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise NightbenchError(f"{path}: {error}") from error
    if not isinstance(settings, dict):
        raise NightbenchError(f"{path}: the settings must be an object of names and values")
    return settings


def replacement_patch(current: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """The merge patch that turns `current` into `wanted`, with defaults for all else."""
    patch: dict[str, Any] = dict.fromkeys(current) | wanted
    for name, value in wanted.items():
        if isinstance(value, dict) and isinstance(current.get(name), dict):
            patch[name] = replacement_patch(current[name], value)
    return patch
