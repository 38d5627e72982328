"""`upload.fields` holds the form fields of an upload. `export` writes it, and `import` sends them again.

`collect` does not take it, so the files stay exactly those that were uploaded.
"""

import json
from pathlib import Path

from pydantic import ValidationError

from nightbench_schemas.meta import RunFields
from nightbench_snapshots.errors import SnapshotError

FIELDS_FILE = "upload.fields"
FORMAT_VERSION = 1


def write_fields(fields: RunFields, folder: Path) -> None:
    content = {"format_version": FORMAT_VERSION, **fields.model_dump(mode="json", exclude_none=True)}
    (folder / FIELDS_FILE).write_text(json.dumps(content, indent=1) + "\n", "ascii")


def read_fields(folder: Path) -> RunFields:
    """The stored fields, which are empty if there is no such file."""
    path = folder / FIELDS_FILE
    if not path.is_file():
        return RunFields()
    try:
        return RunFields.model_validate_json(path.read_bytes())
    except ValidationError as error:
        fault = error.errors()[0]
        raise SnapshotError(": ".join(map(str, [path, *fault["loc"], fault["msg"]]))) from error
