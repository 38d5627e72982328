"""A run's status, and the sentences that give its causes."""

from collections import Counter
from collections.abc import Sequence

from nightbench_schemas.report import Finding, Status, Verdict
from nightbench_schemas.units import plural
from nightbench_verdicts.ledger import COMPILE, NEVER, SKIPPED
from nightbench_verdicts.outcomes import Outcomes
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call


def doubts_about(run: Run, outcomes: Outcomes, time: Judged, findings: list[Finding]) -> list[str]:
    """Why the run cannot pass, apart from cases that are missing."""
    snapshot, after = run.snapshot, run.after
    doubts = [_sentence(reason) for reason in snapshot.incomplete]
    if snapshot.meta.not_run and not doubts:
        doubts.append(f"{plural(len(snapshot.meta.not_run), 'case')} never ran.")
    doubts += [_sentence(finding.title) for finding in findings if finding.kind == "shift" and finding.runs == 1]
    faults = sum(one.blame == "machine" and not after.experimental[row] for row, one in outcomes.failures.items())
    if faults:
        doubts.append(f"{plural(faults, 'case')} gave no result because of the machine.")
    if crashes := outcomes.flaky_crashes(run):
        doubts.append(f"{plural(len(crashes), 'case')} crashed on a source tree that had passed.")

    ours = time.question.now.ours & time.question.now.live
    counted = ours & ~after.experimental[time.question.now.case]
    new, unlike = (int((time.calls.among(call) & counted).sum()) for call in (Call.NEW, Call.UNLIKE))
    if scattered := int((time.calls.among(Call.SCATTERED) & counted & (time.calls.change > 0)).sum()):
        doubts.append(f"The run was unsteady: {plural(scattered, 'case')} slowed, but no more than many rivals did.")
    if limited := int((time.calls.among(Call.LIMITS) & counted & (time.calls.change > 0)).sum()):
        doubts.append(f"{plural(limited, 'case')} without a rival slowed as the card's power cap or clocks fell.")
    if not len(after):
        doubts.append("It has no results.")
    elif run.ref.number == 1:
        doubts.append("There is no earlier run to compare it with.")
    elif time.question.restart:
        doubts.append("History starts again at this run, so there is nothing to compare it with.")
    elif not ((run.before.outcome != NEVER) & ((after.kind != COMPILE) | (after.kind == COMPILE).all())).any():
        doubts.append("None of its cases has been seen before.")
    elif counted.any() and (new + unlike == counted.sum() or unlike > counted.sum() / 2):
        doubts.append(f"{new + unlike:,} of its {plural(int(counted.sum()), 'reading')} have no baseline.")
    elif (after.outcome == SKIPPED).all():
        doubts.append("Every case was skipped.")
    return doubts


def doubts_of_watched(watched: Sequence[Finding]) -> list[str]:
    count = _count_cases(watched)
    return [f"{plural(count, 'case')} read worse once; a second run of this commit decides."] if count else []


def conclude(
    findings: list[Finding], doubts: list[str], counts: Counter[Verdict], watched: Sequence[Finding] = ()
) -> tuple[Status, str, list[str]]:
    """The status, its headline, and all of its causes."""
    faults = [_sentence(finding.title) for finding in findings if finding.gating]
    reasons = list(dict.fromkeys([*faults, *doubts]))
    if faults:
        others = len(faults) - 1
        more = f"; {plural(others, 'more finding fails', 'more findings fail')} the run" if others else ""
        return "fail", f"{faults[0][:-1]}{more}.", reasons
    if doubts:
        return "inconclusive", doubts[0], reasons
    notes = [f"{counts['improved']:,} improved"] if counts["improved"] else []
    if watched:
        notes.append(f"{plural(_count_cases(watched), 'case is', 'cases are')} watched")
    inherited = sum(finding.inherited for finding in findings)
    if own := len(findings) - inherited:
        notes.append(f"{plural(own, 'finding is', 'findings are')} open")
    if inherited:
        notes.append(
            f"the base already had {inherited:,} more"
            if own
            else f"the base already had {plural(inherited, 'finding')}"
        )
    spared = counts["regressed"] or counts["broke"]
    headline = "Nothing that gates regressed or broke" if spared else "Nothing regressed or broke"
    return "pass", f"{headline} in {plural(counts.total(), 'case')}{''.join(f'; {note}' for note in notes)}.", []


def _count_cases(findings: Sequence[Finding]) -> int:
    return len({case for finding in findings for case in finding.cases})


def _sentence(text: str) -> str:
    return text.strip().rstrip(".") + "."
