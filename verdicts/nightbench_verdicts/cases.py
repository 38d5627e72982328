"""The report's row for each case."""

import sys
from collections.abc import Sequence

import numpy as np

from nightbench_schemas.metrics import UNNAMED
from nightbench_verdicts.absences import Absences
from nightbench_verdicts.case_list import NO_PARAMS, CaseColumns, CaseList, MetricColumns
from nightbench_verdicts.columns import Flags, Floats, Ints, Texts, batches, locate, mapped, property_of, where
from nightbench_verdicts.findings.collecting import Collected
from nightbench_verdicts.ledger import BENCHMARK, KINDS, NEVER, PASSED, SKIPPED, TEST, Ledger
from nightbench_verdicts.lost_metrics import LostMetric
from nightbench_verdicts.outcomes import Outcomes
from nightbench_verdicts.roofline import Rooflines
from nightbench_verdicts.run import Run
from nightbench_verdicts.standing import Standings
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.judge import Timing
from nightbench_verdicts.timing.reasons import Explainer
from nightbench_verdicts.unjudged import Unjudged

_QUIET = (
    (True, PASSED, "new", "It passes on its first run."),
    (True, SKIPPED, "new", "It is skipped on its first run."),
    (False, PASSED, "unchanged", "It passes."),
    (False, SKIPPED, "unchanged", "It is still skipped."),
)
_NEVER_RAN = "It was collected and never ran."


class CaseListBuilder:
    """Fills in a row for each of the snapshot's cases. `build` adds those that are missing."""

    def __init__(self, run: Run) -> None:
        self._run = run
        cases, before, after = run.snapshot.cases, run.before, run.after
        self.rows = rows = CaseColumns.blank(len(cases))
        self._metrics: list[tuple[Ints, MetricColumns]] = []
        rows.id[:], rows.kind[:], rows.outcome[:], rows.op = cases.id, cases.kind, cases.outcome, _or_none(after.op)
        rows.params = property_of(cases.properties, "params", None)
        rows.experimental[:] = after.experimental
        known = before.outcome != NEVER
        for new, outcome, verdict, reason in _QUIET:
            self._say((known != new) & (after.outcome == outcome), verdict, reason)
        renamed = known & (before.id != after.id)
        rows.renamed_from[renamed] = before.id[renamed]

    def add_verdicts(self, outcomes: Outcomes, timing: Timing) -> None:
        """A regression decides a case's verdict first, then its outcome, then its main metric."""
        for judged in (timing.time, *timing.others):
            self._add_metric(judged)
        self.rows.restarted |= timing.time.question.restart
        for row, (verdict, reason) in outcomes.news.items():
            if self.rows.verdict[row] != "regressed":
                self._say(row, verdict, reason)

    def _add_metric(self, judged: Judged) -> None:
        now, explainer = judged.question.now, Explainer(judged)
        left = np.flatnonzero(now.ours & (now.live | (judged.question.profile.role == "time")))
        # A case can have two times, of which one has no prefix. They are taken one after the other.
        while len(left):
            first = np.unique(now.case[left], return_index=True)[1]
            for batch in batches(len(first)):
                self._add_readings(judged, left[first[batch]], explainer)
            left = np.delete(left, first)

    def _add_readings(self, judged: Judged, ours: Ints, explainer: Explainer) -> None:
        rows, calls, now, profile = self.rows, judged.calls, judged.question.now, judged.question.profile
        cases, live, watched = now.case[ours], now.live[ours], judged.watched[ours]
        codes, places = np.unique(calls.call[ours], return_inverse=True)
        verdicts = np.array([explainer.verdicts[code] for code in codes.tolist()], object)[places]
        base, value, noise = calls.base[ours], now.value[ours], np.expm1(calls.threshold[ours])
        base, change, noise = (np.where(np.isfinite(each), each, np.nan) for each in (base, value / base - 1, noise))
        if profile.role not in ("time", "compile"):
            listed = self._listed(cases, profile.name)
            listed.verdict, listed.base, listed.value, listed.change = verdicts, base, value, change
            listed.unit[:] = profile.unit
        if profile.role == "error":
            for index in where((verdicts == "regressed") & (rows.verdict[cases] == "unchanged")):
                rows.reason[cases[index]] = f"It passes, but its {profile.name} grew {explainer.journey(ours[index])}."
        if not profile.gates:
            return
        worse = (rows.verdict[cases] != "regressed") & ((verdicts == "regressed") | watched)
        main = ~rows.metric[cases].astype(bool) | worse
        chosen = cases[main]
        rows.base[chosen], rows.value[chosen], rows.change[chosen] = base[main], value[main], change[main]
        rows.unit[chosen], rows.noise[chosen] = profile.unit, noise[main]
        rows.metric[chosen] = np.array([one.name for one in self._run.profiles], object)[now.metric[ours[main]]]
        shifted = calls.among(Call.SAME, Call.SHIFTED) & judged.movement.restarts
        restarted = (calls.among(Call.UNLIKE) | shifted) & (not judged.question.disturbed)
        rows.restarted[chosen] = (restarted[ours] & live)[main]
        steady = main & live & (calls.call[ours] == Call.SAME) & ~np.isnan(change + noise)
        moves = _worded("It moved {:+z.1%}, ", change[steady]) + _worded("within its noise of ±{:.1%}.", noise[steady])
        self._say(cases[steady], verdicts[steady], list(map(sys.intern, moves.tolist())))
        rest = main & live & ~steady
        self._say(cases[rest], verdicts[rest], list(map(explainer.reason, ours[rest].tolist())))
        rows.watched[cases[rest]] = watched[rest]

    def add_ownership(self, unjudged: Unjudged) -> None:
        own = self._run.ownership.own
        named = (own != "") & (own != self._run.subject) & (own != UNNAMED)
        self.rows.implementation[named] = own[named]
        for row, reason in unjudged.reasons.items():
            if self.rows.verdict[row] in ("new", "unchanged"):
                self._say(row, "inconclusive", reason)

    def mark_absent_from_base(self) -> None:
        """In a comparison, a case that the base lacks has no verdict against it, whatever earlier runs had."""
        absent = self._run.before.seen != self._run.ref.number - 1
        self._say(absent & self.rows.has_verdict(("new", "unchanged")), "new", "The base has no result for it.")

    def add_lost_metrics(self, lost: Sequence[LostMetric]) -> None:
        for metric in lost:
            cases = np.array(metric.rows, np.int64)
            self._listed(cases, metric.name).verdict[:] = "missing"
            if metric.gates:
                reason = f"It passes, but its reading of {metric.name} is gone."
                self._say(cases[self.rows.verdict[cases] != "regressed"], "missing", reason)

    def add_standings(self, standings: Standings) -> None:
        rows, known = self.rows, np.isfinite(standings.ratio)
        cases = standings.case[known]
        rows.rival[cases], rows.rival_value[cases] = standings.rival[known], standings.value[known]
        rows.ratio[cases], rows.runs_behind[cases] = standings.ratio[known], self._run.after.behind[cases]
        rows.rival_metric[cases] = standings.metric[known]

    def add_rooflines(self, roofs: Rooflines) -> None:
        ours = np.flatnonzero(self._run.ours & ((roofs.tflops > 0) | (roofs.bandwidth > 0)))
        rows, cases = self.rows, self._run.snapshot.readings.case[ours]
        tflops, bandwidth = roofs.tflops[ours], roofs.bandwidth[ours]
        compute, memory = roofs.of_compute[ours], roofs.of_memory[ours]
        # With flops but no roof for them, memory is the bound only if the fastest roof would be no nearer.
        peaks = list(roofs.ceilings.tflops.values()) if roofs.ceilings else []
        unknown = np.isnan(compute) & (tflops / min(peaks, default=np.nan) > memory)
        efficiency = np.where(unknown, np.nan, np.fmax(compute, memory))
        rows.has_roofline[cases], rows.roof_key[cases] = True, _or_none(roofs.roof[ours])
        rows.tflops[cases], rows.bandwidth_tbs[cases], rows.intensity[cases] = tflops, bandwidth, tflops / bandwidth
        rows.efficiency[cases], rows.above_roof[cases] = efficiency, _or_none(roofs.above_roof[ours])
        rows.bound[cases[efficiency == compute]] = "compute"
        rows.bound[cases[efficiency == memory]] = "memory"

    def build(self, ledger: Ledger, absences: Absences, findings: Collected) -> CaseList:
        run, reported = self._run, np.flatnonzero(absences.reported)
        self._say(reported[reported < len(run.after)], "missing", "It passes, but the subject's reading is gone.")
        serials = run.after.serial
        if len(absent := reported[reported >= len(run.after)]):
            gone = ledger.take(np.array(sorted(absent, key=lambda row: (KINDS[ledger.kind[row]], ledger.id[row]))))
            self.rows, serials = self.rows.join(_vanished(run, gone)), np.append(serials, gone.serial)
        if not_run := run.snapshot.meta.not_run:
            self.rows = self.rows.join(_missing(sorted(set(not_run).difference(self.rows.id)), _NEVER_RAN))
        self._add_findings(serials, findings)
        owners = np.concatenate([np.empty(0, np.int64), *(cases for cases, _ in self._metrics)])
        return CaseList.joining(self.rows, MetricColumns().join(*(listed for _, listed in self._metrics)), owners)

    def _add_findings(self, serials: Ints, findings: Collected) -> None:
        """A case that several findings hold names the first that gates, or else the first."""
        ordered = sorted(findings.open, key=lambda tracked: not tracked.finding.gating)
        holders = {member.serial: tracked.finding.id for tracked in reversed(ordered) for member in tracked.members}
        rows = locate(serials, np.fromiter(holders, np.int64))
        self.rows.finding[rows[rows >= 0]] = np.fromiter(holders.values(), object)[rows >= 0]
        for row in locate(serials, np.fromiter(findings.excused, np.int64)).tolist():
            self.rows.reason[row] = self.rows.reason[row].removesuffix(".") + "; this has been accepted."

    def _say(self, rows: int | Ints | Flags, verdict: str | Texts, reason: str | list[str]) -> None:
        self.rows.verdict[rows], self.rows.reason[rows] = verdict, reason

    def _listed(self, cases: Ints, name: str) -> MetricColumns:
        """A row of this further metric for each of these cases, to be filled in."""
        listed = MetricColumns.blank(len(cases))
        listed.name[:] = name
        self._metrics.append((cases, listed))
        return listed


def _vanished(run: Run, gone: Ledger) -> CaseColumns:
    rows, not_run = _missing(gone.id.tolist(), _NEVER_RAN), set(run.snapshot.meta.not_run)
    rows.kind[:], rows.op, rows.experimental = [KINDS[kind] for kind in gone.kind], _or_none(gone.op), gone.experimental
    for row, runs in enumerate((run.ref.number - gone.missing_since + 1).tolist()):
        if rows.id[row] not in not_run:
            rows.reason[row] = (
                "It has no result in this run." if runs == 1 else f"It has had no result for {runs} runs."
            )
    return rows


def _missing(ids: list[str], reason: str) -> CaseColumns:
    rows = CaseColumns.blank(len(ids))
    rows.id[:], rows.verdict[:], rows.reason[:], rows.params[:] = ids, "missing", reason, NO_PARAMS
    return rows


def _worded(template: str, shares: Floats) -> Texts:
    """`template` shows a share to a tenth of a percent. It is filled in once for all that clearly round alike."""
    rounded = shares.round(3)
    return mapped(template.format, np.where(abs(shares - rounded) < 0.00049, rounded, shares).tolist())


def _or_none(texts: Texts) -> Texts:
    return np.where(texts == "", np.array(None), texts)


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
