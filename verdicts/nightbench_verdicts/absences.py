"""Cases and readings that were expected and are not there."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from nightbench_schemas.units import plural
from nightbench_verdicts.columns import Flags, where
from nightbench_verdicts.failures import failure_mode, summarise
from nightbench_verdicts.ledger import BENCHMARK, COMPILE, FAILED, KINDS, NEVER, PASSED, SKIPPED, TEST, Ledger
from nightbench_verdicts.names import module_of
from nightbench_verdicts.run import Run

VANISHED_SHARE = 0.1
PATIENCE = 30
"""A case that has been missing for this many runs was removed, unless all of its kind or suite is missing."""


@dataclass(frozen=True)
class Absences:
    """What a run lacks. Each mask has a row for every case of the run, then for every earlier case that it lacks."""

    vanished: Flags
    """Missing for the first time."""
    reported: Flags
    """Those, and the cases that have been missing for longer and still keep the run from passing."""
    expired: Flags
    lacks: list[str]
    """The parts of which nothing arrived, such as "no benchmark results"."""
    doubts: list[str]


def find_absences(run: Run, ledger: Ledger, timed: Flags, *, restart: bool) -> Absences:
    """Finds the missing cases and records them in `ledger`. After a `restart`, no earlier case is expected."""
    number, meta, present = run.ref.number, run.snapshot.meta, len(run.after)
    for name in ("timed", "missing_since", "retired", "decided"):
        setattr(ledger, name, getattr(ledger, name).copy())
    here = np.arange(len(ledger)) < present
    has_time = np.append(timed, np.zeros(len(run.absent), bool))
    unread = here & ledger.timed & ~has_time & (ledger.outcome == PASSED)
    # Compiler passes come and go with caches and logging thresholds.
    missing = unread | (~here & ~ledger.retired & (ledger.kind != COMPILE))
    # A test that fails before it is timed is not in pytest-benchmark's file, and its failure is the news.
    failed = set(ledger.id[here & (ledger.kind == TEST) & (ledger.outcome == FAILED)])
    missing[[row for row in where(missing & ~here & (ledger.missing_since == 0)) if ledger.id[row] in failed]] = False
    ledger.timed |= has_time
    ledger.missing_since[here & ~missing] = 0
    if meta.subset:
        not_run = set(meta.not_run)
        missing &= here | np.array([case in not_run for case in ledger.id], bool)
    vanished = missing & (ledger.missing_since == 0)
    ledger.missing_since[vanished] = number
    waived = _accepted_absences(run, ledger, missing, here) | (restart & missing)
    vanished &= not restart

    counted = ~ledger.experimental & (ledger.kind != COMPILE)
    open_ = missing & counted & ~waived
    delivered = here & ~missing
    lacks, wholly = _whole_parts(ledger, open_, delivered, has_time)
    # This run's finding holds only those that it is the first to lack.
    earlier = int((wholly & ~vanished).sum()) if len(lacks) == 1 and (wholly & vanished).any() else 0
    note = f", {earlier:,} of them since an earlier run" if earlier else ""
    doubts = [f"The run has {lack}, so it lacks {plural(count, 'case')}{note}." for lack, count in lacks.items()]
    reported = vanished | wholly
    expected = int((counted & (vanished | (delivered & np.append(run.before.outcome != NEVER, ~here[present:])))).sum())
    if (count := int((open_ & vanished).sum())) > VANISHED_SHARE * expected:
        doubts = doubts or [f"{count:,} of {plural(expected, 'case')} vanished."]
    elif not doubts and (files := _absent_files(run, ledger, open_, delivered)).any():
        doubts = [f"{plural(int(files.sum()), 'case')} of modules that no longer report are still missing."]
        reported |= files
    doubts += _mostly_skipped(ledger, here & counted & ~waived)

    expired = missing & (restart | (~wholly & (ledger.missing_since <= number - PATIENCE)))
    done = expired | (missing & waived)
    ledger.retired |= done & ~here
    ledger.timed &= ~done
    ledger.missing_since[done] = 0
    ledger.decided[waived & here & (ledger.outcome == SKIPPED)] = NEVER
    return Absences(vanished, reported, expired, list(lacks), doubts)


def _accepted_absences(run: Run, ledger: Ledger, missing: Flags, here: Flags) -> Flags:
    """The cases whose absence or skip has been accepted."""
    waived, accepted = np.zeros(len(ledger), bool), run.decisions.accepted
    if accepted:
        began = {
            member.serial: tracked.finding.first_bad.commit
            for tracked in run.notes.findings
            if tracked.watch in ("absent", "skipped")
            for member in tracked.members
        }
        for row in where(missing | (here & (ledger.outcome == SKIPPED))):
            waived[row] = (ledger.id[row], began.get(int(ledger.serial[row]), run.ref.commit)) in accepted
    for finding in run.decisions.findings:
        if finding.kind == "missing" and finding.blame != "rival" and not finding.message:
            rows = where(missing)
        elif finding.kind == "skipped":
            mode, messages = failure_mode(finding.message), run.snapshot.cases.message
            skipped = where(here & (ledger.outcome == SKIPPED))
            rows = [row for row in skipped if failure_mode(summarise(messages[row])) == mode]
        else:
            continue
        cases = set(finding.cases)
        waived[[row for row in rows if ledger.id[row] in cases]] = True
    return waived


def _whole_parts(ledger: Ledger, missing: Flags, delivered: Flags, has_time: Flags) -> tuple[dict[str, int], Flags]:
    """The kinds and suites that gave no results at all: a count of lost cases for each, and a mask of them."""
    lacks: dict[str, int] = {}
    wholly = np.zeros(len(ledger), bool)
    if not missing.any():
        return lacks, wholly
    parts = [(f"no {KINDS[kind]} results", ledger.kind == kind, delivered) for kind in (TEST, BENCHMARK)]
    parts.append(("no readings of the subject", ledger.timed, has_time))
    parts += [
        (f"no results of the suite {name}", ledger.suite == name, delivered)
        for name in sorted(set(ledger.suite[missing]) - {""})
    ]
    for lack, part, arrived in parts:
        if (lost := part & missing & ~wholly).any() and not (part & arrived).any():
            lacks[lack] = int(lost.sum())
            wholly |= lost
    return lacks, wholly


def _absent_files(run: Run, ledger: Ledger, missing: Flags, delivered: Flags) -> Flags:
    """Cases of modules that have gone whole, while that leaves the run a tenth smaller than it was.

    That is how one absent file of several looks on its second night. A reorganised suite is as large as before.
    """
    lost = np.zeros(len(ledger), bool)
    if missing.any():
        entries = (run.log.entry(number) for number in set(ledger.seen[missing].tolist()))
        size = max((entry.size for entry in entries if entry), default=0)
        if delivered.sum() < (1 - VANISHED_SHARE) * size:
            modules = set(map(module_of, ledger.id[delivered]))
            lost[missing] = [module_of(case) not in modules for case in ledger.id[missing]]
        if lost.sum() <= VANISHED_SHARE * size:
            lost[:] = False
    return lost


def _mostly_skipped(ledger: Ledger, rows: Flags) -> list[str]:
    """A suite that skips itself, for want of a GPU say, has given no results."""
    once_ran = rows & (ledger.decided != NEVER)
    totals = Counter(ledger.kind[once_ran].tolist())
    skipped = Counter(ledger.kind[once_ran & (ledger.outcome == SKIPPED)].tolist())
    return [
        f"{count:,} of {plural(totals[kind], KINDS[kind])} that ran before are skipped."
        for kind, count in sorted(skipped.items())
        if count > totals[kind] / 2
    ]
