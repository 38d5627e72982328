"""The `--save-result` file of `vllm bench serve` and `benchmark_serving.py`. With `--append-result`, one a line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from nightbench_snapshots.formats.measurements import Case, Measurement, Origin, date_in, property_name, steady_params
from nightbench_snapshots.parsing.json_input import mapping, number

SIGN = re.compile(rb'"request_throughput"')

_RATES = {
    "request_throughput": "req/s",
    "request_goodput": "req/s",
    "input_throughput": "tok/s",
    "output_throughput": "tok/s",
    "total_token_throughput": "tok/s",
}
_LATENCY = re.compile(r"(?:mean|median|p[\d.]+)_\w+_ms")
_RESULT = re.compile(r"(_ms|put|_tokens|^completed|^failed|^duration)$")
_LOAD = ("num_prompts", "request_rate", "max_concurrency", "burstiness", "ramp_up_start_rps", "ramp_up_end_rps")


def read_json(name: str, records: Sequence[Any]) -> Iterator[Measurement]:
    for index, given in enumerate(map(mapping, records)):
        # Some versions have a stray colon in this key.
        record = {key.removesuffix(":"): value for key, value in given.items()}
        if "request_throughput" not in record or "completed" not in record:
            continue
        base = Measurement(_case(record), None, origin=_origin(name, record), row=index)
        if fault := _fault(record):
            yield replace(base, unit="ms", outcome="failed", message=fault)
        units = {key: _RATES.get(key, "ms") for key in record if key in _RATES or _LATENCY.fullmatch(key)}
        extras: dict[str, str | float] = {
            property_name(key): value
            for key, value in record.items()
            if isinstance(value, int | float) and key not in units and key not in _LOAD
        }
        for key, unit in units.items():
            if record[key] is not None:
                yield replace(base, value=record[key], unit=unit, metric=key, extras=extras)


def _case(record: Mapping[str, Any]) -> Case:
    """The load, and the text fields: the back end, the label and whatever `--metadata` added."""
    texts = [key for key, value in record.items() if isinstance(value, str) and not _RESULT.search(key)]
    settings = {key: record[key] for key in (*_LOAD, *texts) if key in record}
    settings["backend"] = settings.pop("endpoint_type", None) or settings.get("backend")
    # Versions before `--burstiness` sent requests as its default of 1 does.
    if number(settings.get("burstiness")) == 1:
        del settings["burstiness"]
    return Case.of(str(record.get("model_id") or "serving"), "", steady_params(settings))


def _fault(record: Mapping[str, Any]) -> str:
    """Rates and latencies count only the requests that succeeded, so failures can pass for a gain."""
    completed, sent = number(record["completed"]) or 0, number(record.get("num_prompts")) or 0
    failed = number(record.get("failed"))
    lost = sent - completed if failed is None else failed
    return f"{lost:g} of {completed + lost:g} requests failed." if lost > 0 or not completed else ""


def _origin(name: str, record: Mapping[str, Any]) -> Origin:
    gpu = next(filter(None, map(record.get, ("gpu", "gpu_name", "gpu_type", "hardware"))), "")
    return Origin(gpu=str(gpu), commit=str(record.get("commit") or ""), date=date_in(name, record.get("date")))
