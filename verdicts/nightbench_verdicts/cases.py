"""The report's row for each case."""

from functools import cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from nightbench_schemas.metrics import UNNAMED
from nightbench_schemas.report import CaseReport
from nightbench_verdicts.absences import Absences
from nightbench_verdicts.columns import optional, where
from nightbench_verdicts.ledger import BENCHMARK, KINDS, NEVER, PASSED, SKIPPED, TEST, Ledger
from nightbench_verdicts.outcomes import Outcomes
from nightbench_verdicts.params import params_of
from nightbench_verdicts.roofline import Rooflines
from nightbench_verdicts.run import Run
from nightbench_verdicts.standing import Standings
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.judge import Timing
from nightbench_verdicts.timing.reasons import Explainer
from nightbench_verdicts.unjudged import Unjudged

Row = dict[str, Any]
"""The fields of a `CaseReport`. They are validated together at the end, which is several times faster."""


@cache
def _reports() -> TypeAdapter[list[CaseReport]]:
    return TypeAdapter(list[CaseReport])


def validated(rows: list[Row]) -> list[CaseReport]:
    return _reports().validate_python(rows)


def case_rows(run: Run, outcomes: Outcomes, timing: Timing) -> list[Row]:
    """One row for each case. A regression decides its verdict first, then its outcome, then its main metric."""
    cases, before, after = run.snapshot.cases, run.before, run.after
    quiet = {
        (True, "passed"): ("new", "It passes on its first run."),
        (True, "skipped"): ("new", "It is skipped on its first run."),
        (False, "passed"): ("unchanged", "It passes."),
        (False, "skipped"): ("unchanged", "It is still skipped."),
    }
    rows: list[Row] = []
    for id, kind, outcome, op, new in zip(
        cases.id, cases.kind, cases.outcome, after.op.tolist(), (before.outcome == NEVER).tolist(), strict=True
    ):
        verdict, reason = quiet.get((new, outcome), ("", ""))
        rows.append(
            {"id": id, "kind": kind, "outcome": outcome, "verdict": verdict, "reason": reason, "op": op or None}
        )
    for fields, properties in zip(rows, cases.properties, strict=True):
        if params := params_of(fields["id"], fields["kind"], properties.get("params")):
            fields["params"] = params
    for row in where(after.experimental):
        rows[row]["experimental"] = True
    for row in where((before.id != after.id) & (before.outcome != NEVER)):
        rows[row]["renamed_from"] = before.id[row]
    for judged in (timing.time, *timing.others):
        _add_metric(run, judged, rows)
    for row, (verdict, reason) in outcomes.news.items():
        if rows[row]["verdict"] != "regressed":
            rows[row] |= {"verdict": verdict, "reason": reason}
    return rows


def _add_metric(run: Run, judged: Judged, rows: list[Row]) -> None:
    calls, now, profile = judged.calls, judged.question.now, judged.question.profile
    explainer, ours = Explainer(run, judged), np.flatnonzero(now.ours)
    changes, noises = now.value[ours] / calls.base[ours] - 1, np.expm1(calls.threshold[ours])
    names = [one.name for one in run.profiles]
    verdicts, unit, same, timed = explainer.verdicts, profile.unit, int(Call.SAME), profile.role == "time"
    watched = judged.watched.tolist()
    listed, gates = profile.role not in ("time", "compile"), profile.gates
    for index, case, metric, live, call, base, value, change, noise in zip(
        ours.tolist(),
        now.case[ours].tolist(),
        now.metric[ours].tolist(),
        now.live[ours].tolist(),
        calls.call[ours].tolist(),
        optional(calls.base[ours]),
        now.value[ours].tolist(),
        optional(changes),
        optional(noises),
        strict=True,
    ):
        row, verdict = rows[case], verdicts[call]
        if not timed and not live:
            continue
        if listed:
            reading = {"base": base, "value": value, "unit": unit, "change": change}
            row.setdefault("metrics", []).append({"name": profile.name, "verdict": verdict, **reading})
        if gates and (
            "metric" not in row or (row["verdict"] != "regressed" and (verdict == "regressed" or watched[index]))
        ):
            row["base"], row["value"], row["change"] = base, value, change
            row["unit"], row["metric"], row["noise"] = unit, names[metric], noise
            if live and call == same and change is not None and noise is not None:
                row["verdict"], row["reason"] = verdict, f"It moved {change:+z.1%}, within its noise of ±{noise:.1%}."
            elif live:
                row["verdict"], row["reason"], row["watched"] = verdict, explainer.reason(index), watched[index]
        elif profile.role == "error" and verdict == "regressed" and row["verdict"] == "unchanged":
            row["reason"] = f"It passes, but its {profile.name} grew {explainer.journey(index)}."


def add_ownership(run: Run, unjudged: Unjudged, rows: list[Row]) -> None:
    own = run.ownership.own
    for row in where((own != "") & (own != run.subject) & (own != UNNAMED)):
        rows[row]["implementation"] = own[row]
    for row, reason in unjudged.reasons.items():
        if rows[row]["verdict"] in ("new", "unchanged"):
            rows[row] |= {"verdict": "inconclusive", "reason": reason}


def add_standings(run: Run, standings: Standings, rows: list[Row]) -> None:
    for case, rival, value, ratio, behind in zip(
        standings.case.tolist(),
        standings.rival,
        standings.value.tolist(),
        optional(standings.ratio),
        run.after.behind[standings.case].tolist(),
        strict=True,
    ):
        if ratio is not None:
            rows[case]["standing"] = {"rival": rival, "value": value, "ratio": ratio, "runs_behind": behind}


def add_rooflines(run: Run, roofs: Rooflines, rows: list[Row]) -> None:
    ours = np.flatnonzero(run.ours & ((roofs.tflops > 0) | (roofs.bandwidth > 0)))
    compute, memory = roofs.of_compute[ours], roofs.of_memory[ours]
    # With flops but no roof for them, memory is the bound only if the fastest roof would be no nearer.
    peaks = list(roofs.ceilings.tflops.values()) if roofs.ceilings else []
    unknown = np.isnan(compute) & (roofs.tflops[ours] / min(peaks, default=np.nan) > memory)
    efficiency = np.where(unknown, np.nan, np.fmax(compute, memory))
    bound = np.where(efficiency == memory, "memory", np.where(efficiency == compute, "compute", ""))
    intensity = roofs.tflops[ours] / roofs.bandwidth[ours]
    numbers = map(optional, (roofs.tflops[ours], roofs.bandwidth[ours], intensity, efficiency))
    for case, roof, limit, tflops, bandwidth, per_byte, share in zip(
        run.snapshot.readings.case[ours].tolist(), roofs.roof[ours], bound.tolist(), *numbers, strict=True
    ):
        rows[case]["roofline"] = {
            "tflops": tflops,
            "bandwidth_tbs": bandwidth,
            "intensity": per_byte,
            "roof_key": roof or None,
            "bound": limit or None,
            "efficiency": share,
        }


def add_missing(run: Run, ledger: Ledger, absences: Absences, rows: list[Row]) -> dict[int, Row]:
    """Adds the cases that are missing. Returns every row by its case's serial."""
    by_serial = dict(zip(run.after.serial.tolist(), rows, strict=True))
    not_run = set(run.snapshot.meta.not_run)
    for row in where(absences.reported):
        if row < len(run.after):
            rows[row] |= {"verdict": "missing", "reason": "It passes, but the subject's reading is gone."}
            continue
        case, runs = ledger.id[row], run.ref.number - int(ledger.missing_since[row]) + 1
        reason = "It has no result in this run." if runs == 1 else f"It has had no result for {runs} runs."
        by_serial[int(ledger.serial[row])] = _missing(case, KINDS[ledger.kind[row]], reason) | {
            "op": ledger.op[row] or None,
            "experimental": bool(ledger.experimental[row]),
        }
    absent = sorted(list(by_serial.values())[len(rows) :], key=lambda row: (row["kind"], row["id"]))
    known = {row["id"] for row in (*rows, *absent)} if not_run else set()
    absent += [_missing(case, "test", "") for case in sorted(not_run - known)]
    for row_ in absent:
        if row_["id"] in not_run:
            row_["reason"] = "It was collected and never ran."
    rows += absent
    return by_serial


def _missing(case: str, kind: str, reason: str) -> Row:
    return {"id": case, "kind": kind, "outcome": None, "verdict": "missing", "reason": reason}


def unverified_ops(run: Run, ledger: Ledger, outcomes: Outcomes) -> list[str]:
    """Ops that are timed and have no test that passed when it last ran, or whose harness says that it did not check."""
    tests = (ledger.kind == TEST) & (ledger.outcome == PASSED) & ~ledger.retired & (ledger.missing_since == 0)
    timed = outcomes.timed & (run.after.kind == BENCHMARK) & (run.after.outcome != SKIPPED)
    ops = set(run.after.op[timed]) - set(ledger.op[tests])
    readings = run.snapshot.readings
    for row, said in enumerate(readings.texts.get("unverified", ())):
        if said and said.lower() not in ("0", "false", "no") and not run.implementations[row]:
            ops.add(run.after.op[readings.case[row]])
    return sorted(ops - {""})
