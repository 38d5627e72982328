"""Column mappings as they travel with an upload, so that the service can always read its files again."""

import json
import tomllib
from collections.abc import Sequence

from pydantic import TypeAdapter, ValidationError

from nightbench_schemas.faults import cause_of
from nightbench_schemas.limits import Limits
from nightbench_schemas.mapping import ColumnMapping
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.files import SnapshotFile
from nightbench_snapshots.parsing import json_input
from nightbench_snapshots.parsing.encoding import as_utf8

MAPPING_FILE = "nightbench.tables.json"
CONFIG_FILE = "nightbench.toml"

_MAPPINGS = TypeAdapter(list[ColumnMapping])


def is_mapping_file(name: str) -> bool:
    return name.rpartition("/")[2] in (MAPPING_FILE, CONFIG_FILE)


def mapping_file(mappings: Sequence[ColumnMapping]) -> SnapshotFile:
    content = {"tables": [mapping.model_dump(exclude_defaults=True) for mapping in mappings]}
    return SnapshotFile(MAPPING_FILE, json.dumps(content, indent=1).encode())


def read_mappings(file: SnapshotFile, limits: Limits) -> list[ColumnMapping]:
    """The `tables` of a TOML or JSON file."""
    data = as_utf8(file.data)[0]
    if b"tables" not in data:
        return []
    try:
        is_json = file.name.lower().endswith(".json")
        content = json_input.load(file.name, data, limits) if is_json else tomllib.loads(data.decode())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SnapshotError(f"{file.name}: not valid TOML: {error}") from error
    return validate_mappings(f"{file.name}: tables", json_input.mapping(content).get("tables", []))


def validate_mappings(place: str, content: object) -> list[ColumnMapping]:
    try:
        return _MAPPINGS.validate_python([content] if isinstance(content, dict) else content)
    except ValidationError as error:
        fault = error.errors()[0]
        known = f"no such key; the keys are {', '.join(ColumnMapping.model_fields)}"
        cause = known if fault["type"] == "extra_forbidden" else cause_of(fault)
        raise SnapshotError(": ".join([place, *map(str, fault["loc"][1:2]), cause])) from error
