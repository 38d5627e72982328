"""A report's cases in another metric than the one that decides their verdicts."""

from collections import Counter

import numpy as np

from nightbench_schemas.metrics import Metric
from nightbench_schemas.report import CaseReport, Report, Standing
from nightbench_schemas.units import format_value
from nightbench_verdicts.reading_table import ReadingTable, judged_in
from nightbench_verdicts.wording import journey


def in_metric(report: Report, metric: str, head: ReadingTable, base: ReadingTable | None = None) -> Report:
    """The report with only the cases that have this metric, and with their figures, verdicts and standings in it.

    The status and the findings stay those of the whole run. `base` is for a view across testbeds, which judges nothing.
    """
    wanted = {case.id for case in report.cases}
    readings = head.by_case(metric, np.array([case in wanted for case in head.cases.id], bool))
    earlier = base.by_case(metric) if base else None
    cases = []
    for case in report.cases:
        if case.kind != "benchmark" or (value := readings.get(case.id, {}).get("")) is None:
            continue
        verdict, before = judged_in(case, metric, value)
        if earlier is not None:
            verdict, before = case.verdict, earlier.get(case.id, {}).get("")
        update = _restated(case, metric, head.metrics[metric], before, readings[case.id])
        cases.append(case.model_copy(update=update | {"verdict": verdict}))
    counts = dict(sorted(Counter(case.verdict for case in cases).items()))
    return report.model_copy(update={"cases": cases, "verdict_counts": counts})


def _restated(
    case: CaseReport, name: str, metric: Metric, base: float | None, readings: dict[str, float]
) -> dict[str, object]:
    value = readings[""]
    said = f"is {format_value(value, metric.unit)}" if base is None else f"went {journey(base, value, metric.unit)}"
    return {
        "metric": name,
        "unit": metric.unit,
        "base": base,
        "value": value,
        "change": value / base - 1 if base else None,
        "noise": case.noise if case.metric == name else None,
        "reason": case.reason if case.metric == name or case.outcome != "passed" else f"Its {name} {said}.",
        "standing": _standing(metric, value, readings),
    }


def _standing(metric: Metric, value: float, readings: dict[str, float]) -> Standing | None:
    """Against the best rival. As for a time, a ratio above 1 means that the subject is worse."""
    rivals = {name: theirs for name, theirs in readings.items() if name and theirs > 0}
    if not rivals or value <= 0:
        return None
    ratios = {name: value / theirs if metric.better == "lower" else theirs / value for name, theirs in rivals.items()}
    best = max(ratios, key=ratios.__getitem__)
    return Standing(rival=best, value=rivals[best], ratio=ratios[best])
