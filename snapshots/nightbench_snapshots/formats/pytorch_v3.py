"""PyTorch's benchmark JSON, version 3: a record for each benchmark, model and metric, in a list or a line each."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

from nightbench_snapshots.formats.measurements import Case, Measurement, Origin, date_in, steady_params
from nightbench_snapshots.parsing.json_input import mapping, number, objects
from nightbench_snapshots.parsing.units import direction_in, direction_of, slug, time_exponent, unit_in

SIGN = re.compile(rb'"benchmark_values"')

_THE_TIME = re.compile(r"(?:abs_|avg_|execution_)?(?:latency|time)(?:_[mnu]?s)?")
_LOAD = (
    *("request_rate", "max_concurrency", "num_prompts", "batch_size", "tensor_parallel_size"),
    *("input_len", "output_len", "random_input_len", "random_output_len"),
)
"""vLLM writes its whole command line into `args`. These say what was measured."""


def read_json(name: str, records: Sequence[Any]) -> Iterator[Measurement]:
    for index, record in enumerate(map(mapping, records)):
        metric = mapping(record.get("metric"))
        if "name" not in metric:
            continue
        label, more = str(metric["name"]), mapping(metric.get("extra_info"))
        unit = str(metric.get("unit") or more.get("unit") or unit_in(label))
        is_the_time = time_exponent(unit) is not None and _THE_TIME.fullmatch(slug(label))
        base = Measurement(
            _case(record),
            None,
            unit,
            "" if is_the_time else label,
            direction_of(unit) or direction_in(label),
            origin=_origin(name, record),
            row=index,
        )
        given = metric.get("benchmark_values", more.get("benchmark_values"))
        values, shapes = given if isinstance(given, list) else [given], record.get("shape")
        if isinstance(shapes, list) and shapes and len(shapes) == len(values):
            # Helion's values are not repetitions: there is one for each shape.
            for shape, value in zip(shapes, values, strict=True):
                yield _with_values(replace(base, case=_case({**record, "shape": str(shape)})), [value])
        else:
            yield _with_values(base, values)


def _with_values(base: Measurement, given: Sequence[Any]) -> Measurement:
    """The median of the repetitions. An accuracy check has words instead, such as `pass` and `fail_accuracy`."""
    values = [number(value) for value in given]
    if given and all(str(value).lower().startswith("pass") for value in given):
        return replace(base, value=1, better="higher")
    if not values or None in values:
        return replace(base, outcome="failed", message=f"{base.metric or 'The time'} is {json.dumps(given[:5])}.")
    return replace(base, value=median(value for value in values if value is not None))


def _case(record: Mapping[str, Any]) -> Case:
    benchmark, model = mapping(record.get("benchmark")), mapping(record.get("model"))
    settings = mapping(benchmark.get("extra_info"))
    arguments = mapping(settings.get("args"))
    inputs = {key: json.dumps(value, sort_keys=True) for key, value in mapping(record.get("inputs")).items()}
    params = steady_params(
        {key: arguments.get(key) for key in _LOAD}
        | {**inputs, **mapping(model.get("extra_info")), **settings, "backend": model.get("backend")}
        | {"method": mapping(mapping(record.get("metric")).get("extra_info")).get("method")}
        | ({"shape": record["shape"]} if "shape" in record else {})
        | ({"device": None} if _card_in(settings) == settings.get("device") else {})
        | {key: benchmark[key] for key in ("mode", "dtype") if benchmark.get(key)}
    )
    suite = str(benchmark.get("name") or record.get("name") or "benchmark")
    case = Case.of(str(model.get("name") or suite), "", params)
    return replace(case, id=f"{suite}::{case.id}")


def _card_in(settings: Mapping[str, Any]) -> str:
    """A benchmark names its card in `arch`, or in `device` where that is more than `cuda` or `cpu`."""
    device = str(settings.get("device") or "").strip()
    return "" if device == "cpu" else str(settings.get("arch") or (device if " " in device else ""))


def _origin(name: str, record: Mapping[str, Any]) -> Origin:
    """PyTorch's upload step adds these fields. A runner without a processor is a phone, and has its model's name."""
    runners = objects(record.get("runners"))
    cards = {str(each.get("gpu_info") or ("cpu_info" not in each and each.get("name")) or "") for each in runners}
    return Origin(
        gpu=" + ".join(sorted(cards - {""})) or _card_in(mapping(mapping(record.get("benchmark")).get("extra_info"))),
        commit=str(record.get("head_sha") or ""),
        date=date_in(name, record.get("timestamp") or None),
    )
