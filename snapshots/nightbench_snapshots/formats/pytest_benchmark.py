"""pytest-benchmark's `--benchmark-json`, and its saved runs."""

import re

from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.columns.values import Value
from nightbench_snapshots.formats.benchmark_json import NO_TIME, Json, finish, scalars, timing
from nightbench_snapshots.parsing.json_input import mapping, number, objects


def count_rows(data: bytes) -> int:
    """The number of results, found without parsing."""
    return data.count(b'"fullname"')


def recognises(content: Json) -> bool:
    return "machine_info" in content or any("stats" in row for row in objects(content.get("benchmarks")))


def read(name: str, content: Json, builder: SnapshotBuilder) -> Snapshot:
    for row in objects(content.get("benchmarks")):
        case = _junit_id(str(row.get("fullname") or row.get("name") or ""))
        properties = scalars({"group": row.get("group"), **mapping(row.get("extra_info"))})
        if times := _times(mapping(row.get("stats"))):
            times |= scalars({"timing": mapping(row.get("options")).get("timer")})
            builder.add(case, "benchmark", "passed", properties=properties | times)
        else:
            builder.add(case, "benchmark", "failed", message=NO_TIME, properties=properties)
    machine, commit = mapping(content.get("machine_info")), mapping(content.get("commit_info"))
    about = {
        "python": machine.get("python_version"),
        "environment": {"cpu": mapping(machine.get("cpu")).get("brand_raw")},
    }
    # Outside a repository the id is a word such as "unversioned".
    if re.fullmatch("[0-9a-fA-F]{7,64}", str(commit.get("id"))):
        about |= {"commit": commit["id"], "dirty": commit.get("dirty")}
    return finish(name, builder, about, content.get("datetime"))


def _times(stats: Json) -> dict[str, Value]:
    """The timing properties in milliseconds; the file has seconds."""
    typical = number(stats.get("median")) or number(stats.get("mean"))
    if typical is None or typical <= 0:
        return {}
    data = stats.get("data")
    samples = [value * 1000 for item in (data if isinstance(data, list) else ()) if (value := number(item))]
    times = timing(samples) if samples else scalars({"n_samples": number(stats.get("rounds"))})
    return times | {"latency_ms": typical * 1000}


def _junit_id(node: str) -> str:
    """The id that pytest's JUnit report gives the same test: `tests/a.py::B::c[1]` is `tests.a.B::c[1]`."""
    path, bracket, parameters = node.partition("[")
    *scopes, function = path.split("::")
    if not scopes:
        return node
    scopes[0] = scopes[0].removesuffix(".py").replace("/", ".")
    return f"{'.'.join(scopes)}::{function}{bracket}{parameters}"
