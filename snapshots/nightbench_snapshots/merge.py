"""One snapshot from several: the files of an upload, or the uploads of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from itertools import accumulate, chain
from typing import Any

import numpy as np

from nightbench_schemas.meta import Commit, Meta
from nightbench_schemas.snapshot import Cases, Floats, Readings, Snapshot, Source
from nightbench_schemas.units import short_hash
from nightbench_snapshots.columns.attempts import collapse
from nightbench_snapshots.namesakes import places_of, set_apart, setups_of
from nightbench_snapshots.packed import pack
from nightbench_snapshots.parsing.text import MAX_NAME

_MAX_NOTES = 100
# Clocks and serial numbers differ between the cards of one testbed; these do not.
_MUST_AGREE = ("gpu", "driver", "cuda", "rocm", "image_digest")


def merge(parts: Sequence[Snapshot]) -> Snapshot:
    """Merges the uploads of one run. Their order does not change the result."""
    if len(parts) == 1:
        run = replace(parts[0])
    else:
        # Where parts disagree the first wins, and the environment that matters is the benchmarks'.
        run = combine(sorted(parts, key=lambda p: ("benchmark" not in p.cases.kind, p.meta.shard or "", pack(p))))
        # Each shard of a table names only those of the library's implementations that it measured.
        subject = join_subjects([run.meta.subject, *sorted(part.meta.subject or "" for part in parts)])
        run.meta = run.meta.model_copy(update={"shard": None, "subject": subject})
    if run.meta.shards and len(parts) < run.meta.shards:
        run.incomplete = [*run.incomplete, f"Only {len(parts)} of {run.meta.shards} shards have arrived."]
    return run


def join_subjects(subjects: Iterable[str | None]) -> str | None:
    """The subject that names all of these or, where that would be too long, every implementation."""
    joined = ",".join(dict.fromkeys(name for subject in subjects if subject for name in subject.split(",")))
    return (joined if len(joined) <= MAX_NAME else "*") or None


def combine(parts: Sequence[Snapshot]) -> Snapshot:
    """All the parts' cases. Where they say different things about the run, the earlier part wins."""
    setups = setups_of(parts)
    parts = _with_failures(set_apart(parts, setups))
    columns: list[Any] = [
        list(chain.from_iterable(getattr(part.cases, column.name) for part in parts)) for column in fields(Cases)
    ]
    metas = [part.meta for part in parts]
    meta = _meta(metas)
    cases, readings, collisions = collapse(Cases(*columns), _readings(parts), places_of(parts, setups), meta.metrics)
    coverages = [part.coverage for part in parts if part.coverage]
    warnings = [*(warning for part in parts for warning in part.warnings), *_disagreements(metas)]
    warnings += [f"{text}." for text in collisions.warnings()]
    incomplete = [
        *(reason for part in parts for reason in part.incomplete),
        *(f"{text}." for text in collisions.incomplete()),
    ]
    if any(coverage != coverages[0] for coverage in coverages):
        warnings.append("Coverage reports cannot be added up, so the one with the most lines covered is shown.")
    return Snapshot(
        meta=meta,
        cases=cases,
        readings=readings,
        commits=_commits(parts),
        coverage=max(coverages, key=lambda coverage: coverage.lines_covered or 0, default=None),
        started_at=min((part.started_at for part in parts if part.started_at is not None), default=None),
        warnings=_notes(warnings),
        incomplete=_notes(incomplete),
        source=Source(timings_only=all(part.source.timings_only for part in parts if "benchmark" in part.cases.kind)),
    )


def _with_failures(parts: list[Snapshot]) -> list[Snapshot]:
    """pytest-benchmark lists a test that was timed and then failed. That is one failure, with the test's message."""
    failures = {
        case: (cases.message[row], cases.details[row])
        for cases in (part.cases for part in parts if not part.source.timings_only or "test" in part.cases.kind)
        for row, case in enumerate(cases.id)
        if cases.outcome[row] == "failed" and not cases.flaky[row]
    }

    def inherit(part: Snapshot) -> Snapshot:
        cases = part.cases
        cases = replace(cases, outcome=[*cases.outcome], message=[*cases.message], details=[*cases.details])
        for row, case in enumerate(cases.id):
            if case in failures and cases.kind[row] == "benchmark":
                cases.outcome[row], (cases.message[row], cases.details[row]) = "failed", failures[case]
        return replace(part, cases=cases)

    return [inherit(part) if failures and part.source.timings_only else part for part in parts]


def _readings(parts: Sequence[Snapshot]) -> Readings:
    first_cases = accumulate((len(part.cases) for part in parts), initial=0)
    cases = [part.readings.case + first for part, first in zip(parts, first_cases, strict=False) if len(part.readings)]
    tables = [part.readings for part in parts if len(part.readings)]
    if not tables:
        return Readings()

    def stacked(columns: list[dict[str, Floats]]) -> dict[str, Floats]:
        pairs = list(zip(columns, tables, strict=True))
        return {
            metric: np.concatenate([own.get(metric, np.full(len(table), np.nan)) for own, table in pairs])
            for metric in dict.fromkeys(chain.from_iterable(columns))
        }

    text_metrics = dict.fromkeys(metric for table in tables for metric in table.texts)
    return Readings(
        np.concatenate(cases).astype(np.int32),
        list(chain.from_iterable(table.implementation for table in tables)),
        stacked([table.numbers for table in tables]),
        {metric: list(chain.from_iterable(table.text(metric) for table in tables)) for metric in text_metrics},
        stacked([table.resolution for table in tables]),
    )


def _meta(metas: Sequence[Meta]) -> Meta:
    merged: dict[str, Any] = {}
    for name in Meta.model_fields:
        values = [value for meta in metas if (value := getattr(meta, name)) is not None]
        if not values:
            continue
        if isinstance(values[0], dict):
            merged[name] = {}
            for key, value in chain.from_iterable(mapping.items() for mapping in values):
                merged[name].setdefault(key, value)
        elif isinstance(values[0], list):
            merged[name] = list(dict.fromkeys(chain.from_iterable(values)))
        elif name == "commit":
            merged[name] = max((sha for sha in values if sha.startswith(values[0])), key=len)
        else:
            merged[name] = max(values) if name in ("dirty", "shards") else values[0]
    return Meta(**merged)


def _disagreements(metas: Sequence[Meta]) -> list[str]:
    said = {key: [str(meta.environment[key]) for meta in metas if key in meta.environment] for key in _MUST_AGREE}
    commits = {meta.commit for meta in metas if meta.commit}
    said["commit"] = [
        short_hash(sha, long=True) for sha in commits if not any(o != sha and o.startswith(sha) for o in commits)
    ]
    return [
        f"The parts of this run differ in {key}: {', '.join(sorted(set(values))[:5])}."
        for key, values in said.items()
        if len(set(values)) > 1
    ]


def _commits(parts: Sequence[Snapshot]) -> list[Commit]:
    """Each commit once. The longest ancestry leads, so that the order stays newest first."""
    commits: dict[str, Commit] = {}
    for part in sorted(parts, key=lambda part: -len(part.commits)):
        for commit in part.commits:
            commits.setdefault(commit.sha, commit)
    return list(commits.values())


def _notes(notes: list[str]) -> list[str]:
    notes = list(dict.fromkeys(notes))
    if len(notes) <= _MAX_NOTES:
        return notes
    return [*notes[: _MAX_NOTES - 1], f"{len(notes) - _MAX_NOTES + 1:,} more are not listed."]
