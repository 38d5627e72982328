"""Verdicts as a fold over a testbed's runs: `(state, run) → (state, report)`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nightbench_schemas.decisions import Decisions
from nightbench_schemas.meta import Commit
from nightbench_schemas.report import Report
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_verdicts.absences import Absences, find_absences
from nightbench_verdicts.ancestry import Lookup, commits_between
from nightbench_verdicts.case_list import CaseList
from nightbench_verdicts.cases import CaseListBuilder, unverified_ops
from nightbench_verdicts.compact_report import CompactReport
from nightbench_verdicts.differences.differ import Differ
from nightbench_verdicts.differences.explaining import Explanations, doubts_of_same_code
from nightbench_verdicts.findings import of_outcomes
from nightbench_verdicts.findings.collecting import Collected, collect
from nightbench_verdicts.findings.following import Follower
from nightbench_verdicts.findings.of_impossible import impossible
from nightbench_verdicts.findings.of_regressions import regressions, watched_findings
from nightbench_verdicts.findings.of_rivals import rival_failures
from nightbench_verdicts.findings.of_shifts import shift
from nightbench_verdicts.leaps import doubts_about_leaps, find_leaps, remember_times
from nightbench_verdicts.ledger import PASSED, Ledger
from nightbench_verdicts.lost_metrics import (
    LostMetric,
    doubts_about_lost_metrics,
    find_lost_metrics,
    findings_of_lost_metrics,
)
from nightbench_verdicts.outcomes import Outcomes, judge_outcomes
from nightbench_verdicts.roofline import Rooflines, rooflines
from nightbench_verdicts.run import Run, match_to_history
from nightbench_verdicts.speed import speed_of_run
from nightbench_verdicts.standing import Standings, standings
from nightbench_verdicts.state import State
from nightbench_verdicts.status import conclude, doubts_about, doubts_of_watched
from nightbench_verdicts.timing.judge import Timing, judge_timing
from nightbench_verdicts.timing.measurements import measure
from nightbench_verdicts.timing.parameters import PARAMETERS, Parameters
from nightbench_verdicts.timing.precision import precision_of
from nightbench_verdicts.timing.question import Question
from nightbench_verdicts.timing.record import Evidence
from nightbench_verdicts.unjudged import Unjudged, find_unjudged

ENGINE_VERSION = 15
"""Raised whenever a state or a report could come out differently, so that cached ones are made again."""

DEFAULT_SETTINGS = VerdictSettings()
NO_DECISIONS = Decisions()


def judge(
    state: State,
    snapshot: Snapshot,
    commits: Sequence[Commit] = (),
    settings: VerdictSettings = DEFAULT_SETTINGS,
    decisions: Decisions = NO_DECISIONS,
    *,
    restart: bool = False,
) -> tuple[State, Report]:
    """The history with this run added, and the run's report. `state` is left as it was.

    `commits` are those since the history's previous run, newest first. `restart` marks a break in history: no reading
    is compared with one from before it.
    """
    judgement = examine(state, snapshot, commits, settings, decisions, restart=restart)
    return judgement.state(), judgement.report()


def fold_line(line: Sequence[Snapshot], lookup: Lookup, settings: VerdictSettings, decisions: Decisions) -> "Judgement":
    """The judgement of the last of these snapshots, each of which is the baseline of the next."""
    judgement = None
    for snapshot in line:
        state, previous = (judgement.state(), judgement.run.ref.commit) if judgement else (State(), None)
        commits = commits_between(lookup, previous, snapshot.meta.commit)
        judgement = examine(state, snapshot, commits, settings, decisions)
    assert judgement is not None
    return judgement


@dataclass(frozen=True, kw_only=True)
class Conclusion(CompactReport):
    """A run's report, with what it takes to tabulate the readings that it judges."""

    run: Run
    roofs: Rooflines


@dataclass(frozen=True)
class Judgement:
    """All that was concluded of a run. The next state and the report are each made from it when asked for."""

    run: Run
    ledger: Ledger
    """The run's cases, then those that it lacks."""
    outcomes: Outcomes
    timing: Timing
    explanations: Explanations
    roofs: Rooflines
    standings: Standings
    unjudged: Unjudged
    lost: list[LostMetric]
    absences: Absences
    findings: Collected

    def state(self) -> State:
        run, timing, present = self.run, self.timing, np.arange(len(self.ledger)) < len(self.run.after)
        room = max(entry.size for entry in run.log.entries)
        ledger = self.ledger.keep(present).join(self.ledger.take(~present).bounded(room))
        series, before_shift = (
            table.keep(np.isin(table.serial, ledger.serial)) for table in (timing.series(), timing.before_shift)
        )
        # Suspect ranges can start at a case's last pass, or where the subject's level was last at its anchor.
        expected = ~ledger.retired & (ledger.decided == PASSED)
        anchors = [
            table.anchored_in[(table.name == "") & np.isin(table.serial, ledger.serial[expected]) & (table.count > 0)]
            for table in (series, before_shift)
        ]
        starts = np.concatenate([ledger.decided_in[expected], *anchors])
        runs = np.concatenate(
            [ledger.seen, ledger.decided_in, series.entered.ravel(), before_shift.entered.ravel(), starts]
        )
        records = {judged.question.profile.name: judged.record for judged in (timing.time, *timing.others)}
        notes = {
            "log": run.log.bounded(set(np.unique(runs).tolist()), int(starts.min(initial=run.ref.number))),
            "findings": self.findings.open,
            "issued": self.findings.issued,
            "property_changes": self.explanations.differ.change_log,
            "records": run.notes.records | records,
        }
        versions = self.explanations.versions()
        versions = versions.keep(np.isin(versions.serial, ledger.serial))
        return State(run.notes.model_copy(update=notes), ledger, series, before_shift, versions)

    def report(self) -> Report:
        return self.conclusion().whole()

    @np.errstate(all="ignore")
    def conclusion(self, doubts: Sequence[str] = (), *, comparing: bool = False) -> Conclusion:
        """The run's report. `doubts` are further reasons why the run cannot pass.

        No later run settles what is watched in a pull request or when `comparing`, so that is a doubt too.
        """
        run, time, cases = self.run, self.timing.time, self._cases(comparing=comparing)
        findings = [tracked.shown() for tracked in self.findings.open]
        watched = watched_findings(run, self.timing, self.explanations)
        counts = Counter(cases.columns.verdict.tolist())
        leaps = find_leaps(run, self.timing)
        doubts = [
            *doubts_about(run, self.outcomes, time, findings),
            *self.absences.doubts,
            *self.unjudged.doubts,
            *doubts_about_lost_metrics(self.findings.open),
            *doubts_about_leaps(leaps),
            *doubts_of_same_code(run, time),
            *doubts,
            *(doubts_of_watched(watched) if comparing or run.snapshot.meta.pr is not None else ()),
        ]
        status, headline, reasons = conclude(findings, doubts, counts, watched)
        # Readings may be judged against an older run than the last, and the environment may have changed in between.
        baseline = run.ref.number - 1
        compared_with = int(time.question.past.entered_in.max(initial=0)) or baseline
        overview = Report(
            status=status,
            headline=headline,
            reasons=reasons,
            run=run.ref,
            baseline=run.log.ref(baseline),
            testbed=run.snapshot.meta.testbed_name,
            subject=run.subject,
            environment_changes=run.log.changes_since(min(compared_with, baseline)),
            findings=findings,
            leaps=leaps,
            watched=watched,
            precision=precision_of(self.timing),
            closed=self.findings.closed,
            accepted=[tracked.shown() for tracked in self.findings.accepted],
            verdict_counts=dict(sorted(counts.items())),
            unverified=unverified_ops(run, self.ledger, self.outcomes),
            speed=speed_of_run(run, time),
            ceilings=self.roofs.ceilings,
            no_datasheet_for=self.roofs.no_datasheet_for,
        )
        return Conclusion(overview, cases, run=run, roofs=self.roofs)

    def _cases(self, *, comparing: bool) -> CaseList:
        builder = CaseListBuilder(self.run)
        builder.add_verdicts(self.outcomes, self.timing)
        builder.add_ownership(self.unjudged)
        if comparing:
            builder.mark_absent_from_base()
        builder.add_lost_metrics(self.lost)
        self.explanations.add_to(builder.rows)
        builder.add_standings(self.standings)
        builder.add_rooflines(self.roofs)
        return builder.build(self.ledger, self.absences, self.findings)


# NaN stands for what is unknown throughout, so arithmetic that gives it is no cause for a warning.
@np.errstate(all="ignore")
def examine(
    state: State,
    snapshot: Snapshot,
    commits: Sequence[Commit],
    settings: VerdictSettings,
    decisions: Decisions,
    *,
    restart: bool = False,
    evidence: Mapping[str, Evidence] | None = None,
    parameters: Parameters = PARAMETERS,
) -> Judgement:
    """`evidence` is what other measurements of this commit showed, by case."""
    run = match_to_history(state, snapshot, commits, settings, decisions)
    outcomes = judge_outcomes(run, state.series)
    roofs = rooflines(run)
    now = measure(run, outcomes.live, roofs.impossible)
    known = {row: evidence[case] for row, case in enumerate(run.after.id) if case in evidence} if evidence else {}
    differ = Differ(run, state.versions, now)
    timing = judge_timing(run, state, now, partial(Question, run, parameters, known, differ.evidence), restart=restart)
    explanations = Explanations(differ, timing)
    ranks = standings(run, now)
    metrics = (timing.time, *timing.others)
    shifts = [tracked for judged in metrics for tracked in shift(run, judged)]
    opened = [
        *shifts,
        *(tracked for judged in metrics for tracked in regressions(run, judged, explanations)),
        *impossible(run, roofs),
        *rival_failures(run, timing),
        *of_outcomes.failures(run, outcomes),
        *of_outcomes.flaky(run, outcomes),
        *of_outcomes.skips(run, outcomes),
    ]
    unjudged = find_unjudged(run, now, outcomes.timed)
    lost = find_lost_metrics(run, now, outcomes.timed, unjudged.read, restart=restart)
    opened += findings_of_lost_metrics(run, lost)
    remember_times(run, timing)
    run.after.settle()
    ledger = run.after.join(run.absent)
    absences = find_absences(run, ledger, unjudged.read, restart=restart)
    opened += of_outcomes.missing(run, ledger, absences)
    serials = np.array(
        [one.serial for tracked in (*state.notes.findings, *opened) for one in tracked.members], np.int64
    )
    follower = Follower(run, ledger, timing, absences, any(tracked.watch == "shift" for tracked in shifts), serials)
    findings = collect(run, follower, state.notes.findings, opened)
    return Judgement(run, ledger, outcomes, timing, explanations, roofs, ranks, unjudged, lost, absences, findings)
