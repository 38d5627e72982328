"""Judges local snapshots, with no server."""

from collections.abc import Sequence
from pathlib import Path

from nightbench.mappings import Mappings
from nightbench.reading import read_runs
from nightbench.settings_file import read_settings
from nightbench.terminal import warn
from nightbench.validation import validated
from nightbench_schemas.meta import RunFields
from nightbench_schemas.report import Report
from nightbench_schemas.settings import ProjectSettings
from nightbench_snapshots.merge import merge
from nightbench_verdicts.compare import judge_last


def judge_paths(paths: Sequence[Path], fields: RunFields, settings_file: Path | None, mappings: Mappings) -> Report:
    """The last snapshot against those before it. `fields` override what each of them says."""
    settings = validated(ProjectSettings, read_settings(settings_file) if settings_file else {}, str(settings_file))
    runs = [run for path in paths for run in read_runs(path, mappings, divided=len(paths) == 1)]
    # As in the service, where a run is the merge of its uploads, a lone shard of several is incomplete.
    runs = [(path, merge([snapshot])) for path, snapshot in runs]
    snapshots = [snapshot for _, snapshot in runs]
    for snapshot in snapshots:
        snapshot.meta = snapshot.meta.overridden(fields)
    last = snapshots[-1]
    for path, snapshot in runs:
        if not snapshot.cases:
            warn(f"{path} holds no results, so it makes no run", "note")
        elif last.cases and snapshot.meta.testbed_name != last.meta.testbed_name:
            warn(f"{path} is of another testbed, {snapshot.meta.testbed_name}, so it is left out", "note")
    for warning in last.warnings:
        warn(f"{paths[-1]}: {warning}")
    return judge_last(snapshots, settings.verdicts)
