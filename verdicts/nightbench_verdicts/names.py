"""The parts of a case's id, `module::function[parameters]`, and the patterns that select names."""

import re
from functools import lru_cache

from nightbench_schemas.case_ids import without_labels


def module_of(case: str) -> str:
    module, separator, _ = case.partition("::")
    return module if separator else ""


def name_of(case: str) -> str:
    return case.partition("::")[2] or case


def function_of(case: str) -> str:
    """The name without its parameters, as pytest (`[...]`) and Google Benchmark (`/...`) write them."""
    return without_labels(name_of(case)).partition("[")[0].partition("/")[0]


def parameters_of(case: str) -> str:
    return name_of(case).removeprefix(function_of(case))


@lru_cache(maxsize=1024)
def matcher(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern with `*` and `?`. Brackets are literal, as ids are full of them, and no pattern backtracks."""
    first, *rest = (re.escape(part).replace(r"\?", ".") for part in pattern.split("*"))
    inner = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.compile(first + inner + (f".*{rest[-1]}" if rest else ""), re.DOTALL)
