"""The CSV of FlashInfer's `flashinfer_benchmark.py`: a row for each routine, set of arguments and back end."""

import re
from collections.abc import Iterator

from nightbench_schemas.base import Scalar
from nightbench_schemas.mapping import ColumnMapping
from nightbench_snapshots.formats.measurements import Case, Measurement, Origin, parameter, property_name
from nightbench_snapshots.parsing.json_input import flag, number
from nightbench_snapshots.parsing.numerals import is_blank
from nightbench_snapshots.parsing.tables import Header, Row, Table, column_key

_NUMBERS = {"tflops": "tflops", "tb_per_sec": "bandwidth_tbs", "std_time": "latency_std_ms"}
_BOOKKEEPING = {
    *("routine", "median_time", "backend", "case_tag", "gpu_name", "use_cupti", "use_cuda_events", "no_cuda_graph"),
    *("refcheck", "allow_output_mismatch", "random_seed", "generate_repro_command", "repro_command", *_NUMBERS),
}
# Routines keep adding columns. One that holds a result, or an autotuner's choice, would give its case new ids.
_RESULT = re.compile(
    r"^(resolved|avg_actual|timing|runner|kda_variant|tactic|sm_count|calls_per_sample|capture_telemetry)"
    r"|(^|_)(time|latency|ms|us|tflops|speedup|error|status|reason|bytes|passed|relative_l2|cuda_ops)(_|$)"
)


def recognises(header: Header) -> bool:
    return header.has("routine", "median_time", "backend")


def read(table: Table, mapping: ColumnMapping) -> Iterator[Measurement]:
    """Every back end is FlashInfer's own, `cudnn` and `cublas` too: they are reached through its wrappers."""
    for index, row in enumerate(table.rows):
        params, extras = _arguments(row)
        for column, name in _NUMBERS.items():
            if (value := number(table.measured(row, column))) and value > 0:
                extras[name] = value
        if row["use_cupti"]:
            timer = "cupti" if flag(row["use_cupti"]) else "cuda-events"
            extras["timing"] = f"{timer} {row['timing_metric']}".strip()
        wrong = any(key.endswith("refcheck_passed") and not flag(value) for key, value in extras.items())
        yield Measurement(
            Case.of(row["routine"], "" if is_blank(row["case_tag"]) else row["case_tag"], params),
            table.measured(row, "median_time"),
            "ms",
            implementation=row["backend"] or "flashinfer",
            outcome="failed" if wrong else "passed",
            message="Its result differs from the reference." if wrong else "",
            extras=extras,
            origin=Origin(gpu=row["gpu_name"]),
            row=index,
        )


def _arguments(row: Row) -> tuple[dict[str, Scalar], dict[str, str | float]]:
    """The routine's parameters, in one order whatever the file's is, and what else the row reports."""
    params: dict[str, Scalar] = {"no_cuda_graph": True} if flag(row["no_cuda_graph"]) else {}
    extras: dict[str, str | float] = {}
    for column, text in row.cells.items():
        # The header names some columns once for each family of routines that has them.
        key = re.sub(r"\.\d+$", "", column_key(column))
        if is_blank(text) or key in _BOOKKEEPING:
            continue
        if _RESULT.search(key):
            extras[property_name(key)] = text
        else:
            params.setdefault(key, parameter(text))
    return dict(sorted(params.items())), extras
