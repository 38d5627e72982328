"""Small tables, and the values that are read from them."""

import csv
import io
import json

from nightbench_snapshots.mapping_file import MAPPING_FILE
from tests.snapshots.helpers import read

LIGER = {
    "kernel_name": "rms_norm",
    "kernel_provider": "liger",
    "kernel_operation_mode": "forward",
    "metric_name": "speed",
    "metric_unit": "ms",
    "x_name": "H",
    "x_label": "hidden size",
    "x_value": 1024,
    "y_value_50": 0.5,
    "y_value_20": 0.4,
    "y_value_80": 0.6,
    "extra_benchmark_config_str": '{"M": 8}',
    "gpu_name": "H100",
    "timestamp": "2026-03-01 02:00:00",
    "liger_version": "0.7.0",
}


def table(base, *rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, base)
    writer.writeheader()
    writer.writerows(base | row for row in rows)
    return text.getvalue()


def read_with(contents, **mapping):
    return read({**contents, MAPPING_FILE: {"tables": [mapping]}})


def times(snapshot):
    """Each time in ms, by case and implementation."""
    rows = zip(
        snapshot.readings.case, snapshot.readings.implementation, snapshot.readings.number("latency_ms"), strict=True
    )
    return {(snapshot.cases.id[case], name): float(time) for case, name, time in rows if time > 0}


def metrics(snapshot):
    return {name: (metric.unit, metric.better) for name, metric in snapshot.meta.metrics.items()}


def params(snapshot, row=0):
    return json.loads(snapshot.cases.properties[row]["params"])


def entry(sha, day, value=5, unit="ms", tool="customSmallerIsBetter"):
    benches = [{"name": "gemm", "unit": unit, "value": value}]
    date = 1772330400000 + (day - 1) * 86_400_000
    return {"commit": {"id": sha, "message": "Retile\n\nWhy."}, "date": date, "tool": tool, "benches": benches}


def data_js(**suites):
    return "window.BENCHMARK_DATA = " + json.dumps({"lastUpdate": 1, "entries": suites}, indent=2)


def asv_result(sha, machine="rack", day=1, **results):
    return {
        "commit_hash": sha,
        "env_name": "conda-py3.12",
        "date": 1772330400000 + (day - 1) * 86_400_000,
        "params": {"machine": machine, "cpu": "EPYC"},
        "result_columns": ["result", "params", "version"],
        "results": results,
        "version": 2,
    }
