"""What a pytest item is called in a snapshot, and what its marks say."""

import pytest

from nightbench_runners.measured.params import params_property
from nightbench_runners.measured.plan import TIERS
from nightbench_runners.measured.workload import DECLARATION

CHECK_PREFIX = "test_"
BENCH_PREFIX = "bench_"


def case_id(nodeid: str) -> str:
    """`classname::name` as in pytest's own JUnit report, so a history continues when a suite moves to the runner."""
    address, bracket, parameters = nodeid.partition("[")
    path, *names = address.split("::")
    *classname, name = [path.removesuffix(".py").replace("/", "."), *names]
    return f"{'.'.join(classname)}::{name}{bracket}{parameters}".removeprefix("::")


def is_workload(item: pytest.Item) -> bool:
    return isinstance(item, pytest.Function) and hasattr(item.function, DECLARATION)


def is_benchmark(item: pytest.Item) -> bool:
    return is_workload(item) and item.name.startswith(BENCH_PREFIX)


def check_id(item: pytest.Item) -> str:
    """The id of a benchmark's correctness case; for any other item, its own."""
    own = case_id(item.nodeid)
    return own.replace(f"::{BENCH_PREFIX}", f"::{CHECK_PREFIX}", 1) if is_benchmark(item) else own


def labels(item: pytest.Item, default_tier: str) -> dict[str, str]:
    """Its `params`, and `tier` and `op` from its `nightbench` marks, where one on a single parameter wins."""
    marks = list(item.iter_markers("nightbench"))[::-1]
    if callspec := getattr(item, "callspec", None):
        marks += [mark for mark in callspec.marks if mark.name == "nightbench"]
    found = {"tier": default_tier} | {name: value for mark in marks for name, value in mark.kwargs.items() if value}
    if found["tier"] not in TIERS:
        raise pytest.UsageError(f"{item.nodeid}: the tier {found['tier']!r} is not one of {', '.join(TIERS)}")
    return found | params_property(item)
