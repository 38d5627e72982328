"""Compares each case's outcome with its previous one."""

from dataclasses import dataclass

import numpy as np

from nightbench_schemas.report import Verdict
from nightbench_verdicts.columns import Flags, where
from nightbench_verdicts.failures import NO_MESSAGE, FailedCase, Failure, diagnose, failure_mode, summarise
from nightbench_verdicts.ledger import BENCHMARK, FAILED, NEVER, PASSED, SKIPPED
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.measurements import preferred_times
from nightbench_verdicts.timing.series import Series

_WHOSE = {"rival": " in a rival", "machine": " because of the machine"}
MOST_FAILURE_MODES = 8
"""A case that takes turns between this many ways to fail is news only once for each."""


@dataclass(frozen=True)
class Outcomes:
    news: dict[int, tuple[Verdict, str]]
    """The verdict and reason of each case whose outcome says something."""
    failures: dict[int, Failure]
    live: Flags
    """The cases whose readings count."""
    timed: Flags
    """The cases that have a time for the subject."""

    def rows(self, verdict: Verdict) -> list[int]:
        return [row for row, (given, _) in self.news.items() if given == verdict]

    def flaky_crashes(self, run: Run) -> list[int]:
        """The cases that count as flaky only because the same source passed before, and crashed or lost a reading."""
        failed = (row for row in self.rows("flaky") if row in self.failures)
        crashed = (
            row for row in failed if self.failures[row].crashed or (run.before.timed[row] and not self.timed[row])
        )
        return [row for row in crashed if not run.snapshot.cases.flaky[row] and not run.after.experimental[row]]


def judge_outcomes(run: Run, history: Series) -> Outcomes:
    """Gives each outcome its verdict, and records the outcomes in `run.after`."""
    cases, readings, before, after = run.snapshot.cases, run.snapshot.readings, run.before, run.after
    has_time = ~np.isnan(preferred_times(readings)[0])
    timed = np.zeros(len(cases), bool)
    timed[readings.case[has_time & run.ours]] = True
    failed, retried = after.outcome == FAILED, np.array(cases.flaky, bool)
    failures = _diagnose(run, history, failed, timed, has_time)

    news: dict[int, tuple[Verdict, str]] = {}
    for row in where(failed | retried | ((after.outcome == PASSED) & (before.decided == FAILED))):
        news[row] = _news(run, row, failures.get(row))
    for row in where((after.outcome == SKIPPED) & (before.outcome != SKIPPED) & (before.outcome != NEVER)):
        why = summarise(cases.message[row]).rstrip(".")
        news[row] = "newly_skipped", f"It ran before and is now skipped{f': {why}' if why else ''}."

    ran = after.outcome != SKIPPED
    # A case that passes on a retry has not been left failing.
    after.decided[ran], after.decided_in[ran] = np.where(retried, PASSED, after.outcome)[ran], run.ref.number
    after.flaked_in[[row for row, (verdict, _) in news.items() if verdict == "flaky"]] = run.ref.number
    after.excused[ran] = False
    after.failure_modes[after.decided != FAILED] = ""
    live = (after.outcome == PASSED) | retried
    for row, failure in failures.items():
        after.excused[row] = failure.excused
        if not retried[row] and (mode := _new_mode(before.failure_modes[row], failure)):
            after.failure_modes[row] = "\n".join([*before.failure_modes[row].splitlines(), mode][-MOST_FAILURE_MODES:])
        live[row] |= failure.blame == "rival"
    return Outcomes(news, failures, live, timed)


def _news(run: Run, row: int, failure: Failure | None) -> tuple[Verdict, str]:
    before = run.before
    said = failure.summary.rstrip(".") if failure else ""
    if run.snapshot.cases.flaky[row]:
        return "flaky", f"It both failed and passed within this run{f': {said}' if said else ''}."
    then = int(before.decided_in[row])
    same_source = run.log.same_tree(then) and not run.log.changes_since(then)
    if failure is None:
        if same_source and not before.excused[row]:
            return "flaky", "It passes on the same source tree that it failed on."
        return "fixed", "It failed before and now passes."
    whose = _WHOSE.get(failure.blame, "")
    if before.decided[row] == FAILED and (failure.excused or not before.excused[row]):
        modes = before.failure_modes[row]
        if modes and failure.excused == before.excused[row] and _new_mode(modes, failure):
            return "broke", f"It failed before, and now fails in a new way{whose}: {said}."
        return "still_failing", f"It failed before and still fails{whose}: {said}."
    if before.decided[row] == PASSED and same_source and not failure.excused:
        return "flaky", f"It fails on the same source tree that it passed on: {said}."
    if run.ref.number == 1:
        return "new", f"It fails{whose}, and there is no earlier run: {said}."
    was = {PASSED: "passed before and now fails", NEVER: "fails on its first run"}.get(before.decided[row])
    return "broke", f"It {was or 'now fails for a cause of its own'}{whose}: {said}."


def _new_mode(known: str, failure: Failure) -> str:
    """The failure's mode, unless it is among those known.

    The machine's failures say nothing of the case, and one without a message may be any of the known ones.
    """
    if failure.blame == "machine" or (known and failure.summary == NO_MESSAGE):
        return ""
    mode = failure_mode(failure.summary)
    return "" if mode in known.splitlines() else mode


def _diagnose(run: Run, history: Series, failed: Flags, timed: Flags, has_time: Flags) -> dict[int, Failure]:
    if not failed.any():
        return {}
    cases, readings, serials = run.snapshot.cases, run.snapshot.readings, run.after.serial
    modules = {properties.get("op_module", "") for properties in cases.properties}
    packages = {name.partition(".")[0].lower() for name in (*modules, run.subject or "")} - {""}
    had: dict[int, set[str]] = {}
    earlier = (history.name != "") & np.isin(history.serial, serials[failed])
    for serial, name in zip(history.serial[earlier].tolist(), history.name[earlier], strict=True):
        had.setdefault(serial, set()).add(name)
    has: dict[int, set[str]] = {}
    for reading in where(has_time & ~run.ours & failed[readings.case]):
        has.setdefault(int(readings.case[reading]), set()).add(run.implementations[reading])

    failures = {}
    for row in where(failed):
        rivals = had.get(int(serials[row]), set()) if run.after.kind[row] == BENCHMARK else set()
        # With as many rivals timed as before, one has only changed its name.
        untimed = rivals - has.get(row, set()) if len(has.get(row, ())) < len(rivals) else set()
        fault = cases.properties[row].get("fault", "")
        scene = FailedCase(cases.message[row], cases.details[row], fault, packages, bool(timed[row]), untimed)
        failures[row] = diagnose(scene)
    return failures
