"""What a JUnit file says about its run in `testsuite` properties, so that it can stand alone."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from nightbench_schemas.legs import is_chosen
from nightbench_schemas.limits import Limits
from nightbench_schemas.meta import RunFields
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.formats.meta_json import ENVIRONMENT_KEYS, describe, read_meta
from nightbench_snapshots.parsing import json_input

KIND = "kind"
ROUNDING = "nightbench.rounding"
"""Only our writer sets it."""
STRUCTURED = "nightbench.meta"
"""JSON for the parts of `meta.json` that are not text."""

_CPU = "cpu"
_FIELDS = (*RunFields.model_fields, "run_id")
_PREFIXES = {"environment": "environment.", "packages": "package."}


def is_known(name: str) -> bool:
    """Whether to keep this suite property. Java's reporters list every system property, so most are dropped."""
    return name in (KIND, ROUNDING, STRUCTURED, *_FIELDS, *ENVIRONMENT_KEYS, _CPU) or name.startswith(
        (*_PREFIXES.values(),)
    )


def tells_legs_apart(name: str) -> bool:
    """Whether suites that give this property different values ran in different legs of a matrix."""
    if name.startswith(_PREFIXES["packages"]):
        return True
    stated = name in ENVIRONMENT_KEYS or name.startswith(_PREFIXES["environment"])
    return stated and is_chosen(name.removeprefix(_PREFIXES["environment"]))


def read_properties(name: str, properties: Mapping[str, str], limits: Limits) -> Snapshot:
    """A snapshot without cases. Another tool may mean something else by a name, so a bad value is only a warning."""
    content: dict[str, Any] = {key: properties[key] for key in (*_FIELDS, *ENVIRONMENT_KEYS) if key in properties}
    for field, prefix in _PREFIXES.items():
        content[field] = {key[len(prefix) :]: value for key, value in properties.items() if key.startswith(prefix)}
    if _CPU in properties:
        content["environment"].setdefault(_CPU, properties[_CPU])
    with suppress(SnapshotError):
        structured = json_input.mapping(json_input.load(name, properties.get(STRUCTURED, "{}").encode(), limits))
        environment = {**content["environment"], **json_input.mapping(structured.get("environment"))}
        content |= {**structured, "environment": environment}
    return read_meta(name, content, strict=False)


def write_properties(snapshot: Snapshot) -> dict[str, str]:
    rest = describe(snapshot)
    properties = {key: _text(rest.pop(key)) for key in _FIELDS if key in rest}
    environment = rest.pop("environment", {})
    for key, value in environment.items():
        properties[key if key in ENVIRONMENT_KEYS else _PREFIXES["environment"] + key] = _text(value)
    properties |= {_PREFIXES["packages"] + key: version for key, version in rest.pop("packages", {}).items()}
    if typed := {key: value for key, value in environment.items() if not isinstance(value, str)}:
        rest["environment"] = typed
    return properties | {STRUCTURED: json.dumps(rest)}


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
