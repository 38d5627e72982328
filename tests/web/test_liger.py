"""Liger-Kernel's weekly files, imported and then read in Chromium, against figures worked out from the files."""

import csv
import gzip
import subprocess
from statistics import geometric_mean

import pytest
from playwright.sync_api import expect

from nightbench_schemas.units import format_speedup
from tests.support.service import NIGHTBENCH

POINT = ("kernel_name", "kernel_operation_mode", "x_name", "x_value", "extra_benchmark_config_str")


def rows_of(file):
    with gzip.open(file, "rt") as text:
        return list(csv.DictReader(text))


def readings(rows, metric, provider):
    chosen = (row for row in rows if (row["metric_name"], row["kernel_provider"]) == (metric, provider))
    return {tuple(row[name] for name in POINT): float(row["y_value_50"]) for row in chosen}


def speedups(rows, others, provider=None):
    """For each of the library's times in `rows`, the provider's time in `others` over it; by default, its own."""
    found = []
    for own in {row["kernel_provider"] for row in rows if "liger" in row["kernel_provider"]}:
        ours, theirs = readings(rows, "speed", own), readings(others, "speed", provider or own)
        found += [theirs[point] / ours[point] for point in ours.keys() & theirs.keys()]
    return found


def test_curves_in_two_clicks_and_a_scorecard_that_equals_the_files(site, visitor, shared_data):
    files = sorted((shared_data / "formats").glob("liger_weekly_*.csv.gz"))
    subprocess.run([*NIGHTBENCH, "import", *files, "--project", "liger"], env=site.client_environment, check=True)
    *_, before, latest = sorted(map(rows_of, files), key=lambda rows: max(row["timestamp"] for row in rows))

    overall = site.api.get("/projects/liger/scorecard")["overall"]
    expected = {rival: speedups(latest, latest, rival) for rival in ("torch", "huggingface")}
    means = [(overall["against_base"], speedups(latest, before))]
    for mean, ratios in means + [(overall["rivals"][rival], ratios) for rival, ratios in expected.items()]:
        assert mean["cases"] == len(ratios) > 100
        assert (mean["speedup"], mean["worst"]["speedup"]) == pytest.approx((geometric_mean(ratios), min(ratios)))

    page = visitor.open("/liger")
    visitor.click(page.get_by_role("link", name="Performance"))
    for ratios in expected.values():
        expect(page.locator("#rivals")).to_contain_text(format_speedup(geometric_mean(ratios)))
    visitor.click(page.get_by_role("link", name="cross_entropy", exact=True))
    charts = page.evaluate("[...document.querySelectorAll('.chart')].map(chart => chart.data)")
    for metric, traces in zip(("speed", "memory"), charts, strict=True):
        assert {trace["name"] for trace in traces} == {"liger", "huggingface"}
        for trace in traces:
            read = readings(latest, metric, trace["name"])
            line = {int(point[3]): value for point, value in read.items() if point[:2] == ("cross_entropy", "full")}
            assert dict(zip(trace["x"], trace["y"], strict=True)) == pytest.approx(line)
