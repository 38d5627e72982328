"""One cell of the release matrix: what passed, failed and was skipped there."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from sqlalchemy import Connection, select

from nightbench_publish.text import one_line
from nightbench_schemas.signoff import CaseNote, Cell, ExpectedSkip
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import RunRow, TriageRow
from nightbench_service.history.decisions import load_scopes
from nightbench_service.signoff.evidence import Tested, is_toolkit
from nightbench_verdicts.failures import FailedCase, diagnose, failure_mode


def fill_cell(cell: Cell, tested: Tested, skips: Sequence[ExpectedSkip]) -> None:
    cases, accepted = tested.snapshot.cases, _accepted_failures(tested)
    experimental = tested.experimental
    here = [
        skip
        for skip in skips
        if skip.testbed in (None, cell.testbed) and is_toolkit(tested.evidence.toolkit, skip.toolkit)
    ]
    for row in tested.rows(cell.suite):
        case, outcome = cases.id[row], cases.outcome[row]
        if outcome == "passed":
            cell.passed += 1
            continue
        note = one_line(cases.message[row], 200)
        if outcome == "skipped" and (skip := _expectation(case, here)):
            cell.expected_skips.append(CaseNote(id=case, note=skip.reason or note))
        elif case in experimental:
            cell.excused.append(CaseNote(id=case, note=f"It {outcome}, and is experimental."))
        elif outcome == "skipped":
            cell.unexpected_skips.append(CaseNote(id=case, note=note))
        elif case in accepted:
            cell.excused.append(CaseNote(id=case, note="Its failure was accepted."))
        else:
            cell.failed.append(CaseNote(id=case, note=note))
    cell.run = tested.evidence
    cell.status = "fail" if cell.failed or cell.unexpected_skips else "pass" if cell.passed else "not_run"


def _accepted_failures(tested: Tested) -> set[str]:
    """The cases that fail in a way that was accepted, and that have not broken anew since."""
    cases, decisions = tested.snapshot.cases, acceptances(tested.connection, tested.run, "failure")
    modes = {
        (case, failure_mode(scope.finding.message))
        for scope in load_scopes(tested.connection, decisions)
        for case in scope.finding.cases
    }
    accepted = {case for decision in decisions if not decision.scopes for case in decision.cases}
    for case, outcome, message, details in zip(cases.id, cases.outcome, cases.message, cases.details, strict=True):
        if outcome == "failed" and (case, failure_mode(diagnose(FailedCase(message, details)).summary)) in modes:
            accepted.add(case)
    return accepted - {
        case for finding in tested.report.findings if finding.kind == "failure" for case in finding.cases
    }


def acceptances(connection: Connection, run: RunRow, kind: str) -> Sequence[TriageRow]:
    """The standing decisions that accept a finding of this kind on the run's testbed."""
    query = select(TriageRow).where(
        TriageRow.project_id == run.project_id,
        TriageRow.testbed == run.testbed,
        TriageRow.action == "accept",
        TriageRow.kind == kind,
    )
    return all_rows(connection, query.where(TriageRow.undone_at.is_(None)))


def _expectation(case: str, skips: Sequence[ExpectedSkip]) -> ExpectedSkip | None:
    # Square brackets are a case's parameters here, never a class of characters.
    return next((skip for skip in skips if fnmatchcase(case, skip.pattern.replace("[", "[[]"))), None)
