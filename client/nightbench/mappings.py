"""Column mappings from `nightbench.toml` and from options."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.limits import Limits
from nightbench_schemas.mapping import ColumnMapping
from nightbench_snapshots.files import SnapshotFile, collect
from nightbench_snapshots.mapping_file import CONFIG_FILE, MAPPING_FILE, mapping_file, read_mappings, validate_mappings
from nightbench_snapshots.producers import may_need_mapping

_LISTS = ("params", "implementations", "lower", "higher", "gpu")


@dataclass(frozen=True)
class Mappings:
    """What the user has said about tables, in order of precedence."""

    entries: Sequence[ColumnMapping] = ()

    @classmethod
    def of(cls, config: Path | None, pairs: Sequence[str] | None, unit: str | None, better: str | None) -> "Mappings":
        """The options change each entry of the file, and stand alone for the tables that no entry fits."""
        given = _parse(pairs or []) | {key: value for key, value in (("unit", unit), ("better", better)) if value}
        path = config or Path(CONFIG_FILE)
        written = read_mappings(collect(path)[0], Limits()) if config or path.is_file() else []
        entries = [entry.model_dump(exclude_defaults=True) | given for entry in written]
        if given.keys() & {"files", "time", "value", "implementations"}:
            return cls([*validate_mappings("--map", [given]), *written])
        return cls(validate_mappings("--map", [*entries, given] if given else entries))

    def added_to(self, files: Sequence[SnapshotFile]) -> list[SnapshotFile]:
        """The files, with the mappings where one may need them. They replace those that came with an export."""
        if not self.entries or not any(may_need_mapping(file) for file in files):
            return list(files)
        return [*(file for file in files if file.name != MAPPING_FILE), mapping_file(self.entries)]


def _parse(pairs: Sequence[str]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise NightbenchError(f"--map {pair!r}: write KEY=VALUE, as in --map time=us")
        if key in _LISTS:
            given.setdefault(key, []).extend(filter(None, map(str.strip, value.split(","))))
        elif key.startswith("units."):
            given.setdefault("units", {})[key.removeprefix("units.")] = value
        else:
            given[key] = value
    return given
