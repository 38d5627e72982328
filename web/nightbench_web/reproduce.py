"""The command that runs one case again."""

import shlex
from collections.abc import Mapping

from nightbench_schemas.units import short_hash


def reproduce_command(case_id: str, commit: str | None, properties: Mapping[str, str]) -> str:
    """The command that the runner recorded. Failing that, one made from the id, which is quoted for the shell."""
    command = properties.get("reproduce") or shlex.join(_from_id(case_id))
    return f"git checkout {short_hash(commit, long=True)} && {command}" if commit else command


def _from_id(case_id: str) -> list[str]:
    classname, _, name = case_id.partition("::")
    parts = classname.split(".")
    classes: list[str] = []
    while parts and parts[-1][:1].isupper():
        classes.insert(0, parts.pop())
    if parts and name.startswith("test") and all(part.isidentifier() for part in parts):
        return ["pytest", "::".join(["/".join(parts) + ".py", *classes, name])]
    return ["nightbench", "run", "--out", "snapshot", f"--case={case_id}"]
