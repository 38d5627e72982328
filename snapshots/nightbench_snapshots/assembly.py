"""Gathers single measurements into cases: a time becomes a reading, and any other value a declared metric."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from nightbench_schemas.base import Outcome
from nightbench_schemas.metrics import NO_DIRECTION, NUMBER_METRICS, TEXT_METRICS, UNNAMED, Metric
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.units import plural
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.columns.values import Value
from nightbench_snapshots.errors import SeveralRunsError
from nightbench_snapshots.files import some_names
from nightbench_snapshots.formats.measurements import Measurement
from nightbench_snapshots.formats.meta_json import read_meta
from nightbench_snapshots.merge import join_subjects
from nightbench_snapshots.parsing.json_input import number
from nightbench_snapshots.parsing.numerals import normalise_number
from nightbench_snapshots.parsing.text import one_line, quoted
from nightbench_snapshots.parsing.units import Better, direction_of, is_rate, slug, time_exponent

TIME = "latency_ms"
_NO_DATE = datetime.min.replace(tzinfo=UTC)
_LONGEST_RUN = timedelta(hours=20)
_WITH_UNIT = re.compile(r"([\d.,]{1,40}) ?([^\d\s.,]\S{0,20})")
_RESERVED = {*NUMBER_METRICS, *TEXT_METRICS, "op", "params", "suite", "tier"} - {"tflops"}


@dataclass(frozen=True, slots=True)
class _Entry:
    file: str
    measurement: Measurement
    metric: str
    better: Better | None


def assemble(files: Mapping[str, Sequence[Measurement]], declared: Mapping[str, Metric]) -> Snapshot:
    """One snapshot for all these files, so that a case's time and its memory may come in two.

    `declared` are the metrics of `meta.json`, which outrank what a format says.
    """
    notes = Snapshot()
    entries = [_entry(name, measurement) for name, measurements in files.items() for measurement in measurements]
    entries, metrics = _declare(entries, declared, notes)
    builder = SnapshotBuilder()
    builder.declare({*declared, *(entry.metric for entry in entries)} - {TIME})
    cases = _cases(entries, notes)
    for case in list(cases):
        _add(builder, case, list(cases.pop(case).values()))
    described = _describe(entries, metrics)
    snapshot = builder.build(described.meta, described.commits)
    snapshot.started_at = described.started_at
    snapshot.warnings += [*described.warnings, *notes.warnings]
    return snapshot


def _entry(file: str, measurement: Measurement) -> _Entry:
    unit, better = measurement.unit, measurement.better or direction_of(measurement.unit)
    if measurement.metric:
        name = slug(measurement.metric) or "value"
    elif time_exponent(unit) is not None and better == "lower":
        return _Entry(file, measurement, TIME, better)
    else:
        # A name has one unit and one direction in a run, so both are part of a name that we make up.
        name = slug(f"{'value' if better != 'higher' else 'throughput' if is_rate(unit) else 'score'} {unit}")
    return _Entry(file, measurement, f"{name}_value" if name in _RESERVED else name, better)


def _declare(
    entries: list[_Entry], declared: Mapping[str, Metric], notes: Snapshot
) -> tuple[list[_Entry], dict[str, Metric]]:
    """The metrics, each with one unit and direction. Those without a direction are named, and not declared."""
    kinds: dict[str, set[tuple[str, Better | None]]] = {}
    for entry in entries:
        if entry.measurement.outcome == "passed":
            kinds.setdefault(entry.metric, set()).add((entry.measurement.unit, entry.better))
    metrics: dict[str, Metric] = {}
    unknown: dict[str, list[str]] = {}
    named = []
    for entry in entries:
        unit = entry.measurement.unit
        if entry.metric != TIME and len(kinds.get(entry.metric, ())) > 1:
            entry = replace(entry, metric=slug(f"{entry.metric} {unit} {'higher' if entry.better == 'higher' else ''}"))
        named.append(entry)
        if entry.metric == TIME or entry.metric in declared or entry.measurement.outcome != "passed":
            continue
        if entry.better is None:
            unknown.setdefault(entry.file, []).append(entry.measurement.metric or entry.measurement.case.id)
        elif entry.metric not in metrics:
            metrics[entry.metric] = Metric(unit=one_line(unit, 40), better=entry.better)
    notes.warnings += [
        f"{file}: {plural(len(names), 'value is', 'values are')} not judged, because the file does not say whether"
        f" higher or lower is better for {_some(names)}. Give `--better lower`, `--better higher` or `--unit`,"
        " or name each with `--map lower=NAME` and `--map higher=NAME`."
        for file, names in unknown.items()
    ]
    return named, metrics


def _some(names: Sequence[str]) -> str:
    return some_names([quoted(name) for name in dict.fromkeys(names)], 3)


def _cases(entries: Sequence[_Entry], notes: Snapshot) -> dict[str, dict[tuple[str, str], _Entry]]:
    """Each case's entries, by implementation and metric.

    Tools append to their files, so of several values for one thing the last is the case's. No other is dropped: each
    goes to a case of its own, numbered from the top of the file so that it keeps its id while the file grows.
    """
    repeats: dict[tuple[str, str, str], list[_Entry]] = {}
    for entry in entries:
        measurement = entry.measurement
        repeats.setdefault((measurement.case.id, measurement.implementation, entry.metric), []).append(entry)
    cases: dict[str, dict[tuple[str, str], _Entry]] = {}
    apart: dict[str, list[str]] = {}
    copies: Counter[str] = Counter()
    for case, implementation, metric in list(repeats):
        group = repeats.pop((case, implementation, metric))
        *earlier, last = sorted(group, key=lambda entry: entry.measurement.origin.date or _NO_DATE)
        cases.setdefault(case, {})[implementation, metric] = last
        others = [entry for entry in earlier if _result(entry) != _result(last)]
        copies[last.file] += len(earlier) - len(others)
        for place, entry in enumerate(others, 1):
            cases.setdefault(f"{case} #{place}", {})[implementation, metric] = entry
            apart.setdefault(entry.file, []).append(case)
    notes.warnings += [
        f"{file}: {_some(ids)} measured more than once; the last value is the case's, and each earlier one is a case"
        " whose id ends in #1, #2 and so on."
        for file, ids in apart.items()
    ]
    notes.warnings += [
        f"{file}: {plural(count, 'value repeats', 'values repeat')} another exactly, and counted once."
        for file, count in copies.items()
        if count
    ]
    return cases


def _result(entry: _Entry) -> tuple[object, ...]:
    return number(_value(entry)), entry.measurement.outcome


def _add(builder: SnapshotBuilder, case: str, entries: Sequence[_Entry]) -> None:
    described = entries[0].measurement.case
    properties: dict[str, Value] = {"op": described.op} if described.op else {}
    if described.params:
        properties["params"] = json.dumps(dict(described.params), ensure_ascii=False)
    faults: list[tuple[Measurement, Outcome, str]] = []
    for entry in entries:
        measurement = entry.measurement
        prefix = "" if measurement.implementation == UNNAMED else f"{measurement.implementation}_"
        if measurement.outcome != "passed":
            faults.append((measurement, measurement.outcome, measurement.message or f"It {measurement.outcome}."))
        elif (value := _value(entry)) is None:
            what = "time" if entry.metric == TIME else entry.metric
            faults.append((measurement, "failed", f"It reported no {what}: {quoted(measurement.value)}."))
        else:
            properties |= {prefix + name: extra for name, extra in measurement.extras.items()}
            properties[prefix + entry.metric] = value
    if undirected := sorted({entry.metric for entry in entries if entry.better is None and entry.measurement.own}):
        properties[NO_DIRECTION] = ",".join(undirected)
    outcomes: set[Outcome] = {"passed"} if len(faults) < len(entries) else set()
    messages = []
    for measurement, outcome, message in faults:
        name = measurement.implementation
        if name != UNNAMED:
            properties[f"{name}_{'error' if outcome == 'failed' else 'unavailable'}"] = message
        if measurement.own:
            outcomes.add(outcome)
            messages.append(message if name == UNNAMED else f"{name}: {message}")
    worst: Outcome = "failed" if "failed" in outcomes else "passed" if "passed" in outcomes else "skipped"
    builder.add(case, "benchmark", worst, message="\n".join(dict.fromkeys(messages)), properties=properties)


def _value(entry: _Entry) -> Value | None:
    """The number to keep, a time in ms. Text stays text, digit for digit, so that its rounding is known."""
    given, unit = entry.measurement.value, entry.measurement.unit
    typed = _WITH_UNIT.fullmatch(given) if isinstance(given, str) else None
    if typed and (typed[2] == unit or (entry.metric == TIME and time_exponent(typed[2]) is not None)):
        given, unit = typed.groups()
    if (value := number(given)) is None or (entry.metric == TIME and value <= 0):
        return None
    exponent = (time_exponent(unit) or 0) if entry.metric == TIME else 0
    if isinstance(given, str):
        return str(Decimal(normalise_number(given) or given).scaleb(exponent))
    return float(Decimal(repr(value)).scaleb(exponent))


def _describe(entries: Sequence[_Entry], metrics: Mapping[str, Metric]) -> Snapshot:
    """What the measurements say about their run. The latest one speaks for it."""
    origins = [(entry.file, entry.measurement.origin) for entry in entries]
    about: dict[str, object] = {}
    for key in ("gpu", "testbed", "commit"):
        said = {value: file for file, origin in origins if (value := getattr(origin, key))}
        if len(said) > 1:
            raise SeveralRunsError(
                f"{', '.join(sorted(set(said.values()))[:3])}: the results are of several"
                f" {'cards' if key == 'gpu' else f'{key}s'}, {_some(list(said))}, so they are several runs."
                " `nightbench import` stores each"
            )
        about[key] = next(iter(said), None)
    dates = [origin.date for _, origin in origins if origin.date]
    about["date"] = last = max(dates, default=None)
    file, latest = next((pair for pair in origins if pair[1].date == last), ("", None))
    own = sorted({entry.measurement.implementation for entry in entries if entry.measurement.own} - {UNNAMED})
    about["subject"] = join_subjects(name.replace(",", "?") for name in own)
    snapshot = read_meta(file, {**(latest.about if latest else {}), **about}, strict=False)
    snapshot.commits = [latest.change] if latest and latest.change else []
    snapshot.meta.metrics = dict(metrics)
    if dates and max(dates) - min(dates) > _LONGEST_RUN:
        snapshot.warnings.append(
            f"The results date from {min(dates):%Y-%m-%d} to {max(dates):%Y-%m-%d}, and are read as one run;"
            " `nightbench import` stores a run for each date."
        )
    snapshot.started_at = min(dates).timestamp() if dates else None
    return snapshot
