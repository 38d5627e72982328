"""The command that runs one case again."""

from collections.abc import Mapping

from nightbench_schemas.units import short_hash


def reproduce_command(commit: str | None, properties: Mapping[str, str]) -> str | None:
    """The command that our runner recorded. Nothing is known of how another harness runs a case."""
    command = properties.get("reproduce")
    return f"git checkout {short_hash(commit, long=True)} && {command}" if commit and command else command
