"""nvbench's `--json`. Each state of a benchmark, one point on its axes on one device, is a case."""

from nightbench_schemas.base import Outcome
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.columns.values import Value
from nightbench_snapshots.formats.benchmark_json import NO_TIME, Json, executable, finish
from nightbench_snapshots.parsing.json_input import flag, mapping, number, objects

# In order of preference. Every version writes the mean, so a history survives an upgrade.
_TIMES = (
    ("nv/cold", "time/gpu/mean", "cuda-events"),
    ("nv/batch", "time/gpu/mean", "cuda-events-batch"),
    ("nv/cpu_only", "time/cpu/mean", "wall-clock"),
)
_SCALED = {
    "nv/cold/bw/global/bytes_per_second": ("bandwidth_tbs", 1e-12),
    "nv/cold/sm_clock_rate/mean": ("sm_clock_mhz", 1e-6),
    "nv/cold/bw/item_rate": ("items_per_second", 1.0),
}
_ERROR = "Unexpected error"
"""nvbench reports a state that threw as skipped, with a reason that begins so."""


def count_rows(data: bytes) -> int:
    """The number of results, found without parsing."""
    return data.count(b'"is_skipped"')


def recognises(content: Json) -> bool:
    versions = mapping(mapping(content.get("meta")).get("version"))
    return "nvbench" in versions or any("states" in row for row in objects(content.get("benchmarks")))


def read(name: str, content: Json, builder: SnapshotBuilder) -> Snapshot:
    used = set()
    arguments = mapping(content.get("meta")).get("argv")
    own = executable(arguments[0] if isinstance(arguments, list) and arguments else None)
    for benchmark in objects(content.get("benchmarks")):
        for state in objects(benchmark.get("states")):
            case = f"{benchmark.get('name') or '(unnamed)'}::{state.get('name') or ''}"
            used.add(str(state.get("device")))
            if flag(state.get("is_skipped")):
                reason = str(state.get("skip_reason") or "")
                outcome: Outcome = "failed" if reason.startswith(_ERROR) else "skipped"
                builder.add(case, "benchmark", outcome, message=reason, properties=own)
            elif properties := _properties(state):
                builder.add(case, "benchmark", "passed", properties=properties | own)
            else:
                builder.add(case, "benchmark", "failed", message=NO_TIME, properties=own)
    cards = {
        str(card["name"]) for card in objects(content.get("devices")) if str(card.get("id")) in used and "name" in card
    }
    return finish(name, builder, {"gpu": " + ".join(sorted(cards)) or None}, None)


def _properties(state: Json) -> dict[str, Value]:
    """A state's properties, or none if it has no time. The file has numbers as strings, and times in seconds."""
    values = {
        str(summary.get("tag")): value
        for summary in objects(state.get("summaries"))
        for item in objects(summary.get("data"))
        if item.get("name") == "value" and (value := number(item.get("value"))) is not None
    }
    for group, tag, method in _TIMES:
        if (seconds := values.get(f"{group}/{tag}", 0)) > 0:
            properties: dict[str, Value] = {"latency_ms": seconds * 1000, "timing": method}
            scaled = {**_SCALED, f"{group}/sample_size": ("n_samples", 1.0)}
            properties |= {metric: values[key] * scale for key, (metric, scale) in scaled.items() if key in values}
            if moved := sum(value for key, value in values.items() if key.startswith("nv/gmem/")):
                properties["bytes"] = moved
            return properties
    return {}
