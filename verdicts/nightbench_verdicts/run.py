"""A snapshot whose cases are matched with those of the history that it is judged against."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nightbench_schemas.decisions import Decisions
from nightbench_schemas.meta import Commit
from nightbench_schemas.report import RunRef
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_verdicts import renames
from nightbench_verdicts.ancestry import same_commit
from nightbench_verdicts.columns import Flags, Texts
from nightbench_verdicts.environment import changes_between, facts_of
from nightbench_verdicts.ledger import KINDS, OUTCOMES, Ledger
from nightbench_verdicts.profiles import CaseRules, Profile, apply_rules, profiles_for
from nightbench_verdicts.runlog import Entry, RunLog
from nightbench_verdicts.state import Notes, State
from nightbench_verdicts.subject import infer_subject, is_subject
from nightbench_verdicts.suspects import Clues


@dataclass(frozen=True)
class Run:
    snapshot: Snapshot
    settings: VerdictSettings
    decisions: Decisions
    ref: RunRef
    log: RunLog
    """The earlier runs, and this one."""
    notes: Notes
    """What carries over to the next run, as far as it is known before judging."""
    subject: str | None
    implementations: Texts
    """For each of the snapshot's readings: the rival's name, or "" for the subject."""
    profiles: list[Profile]
    rules: CaseRules
    before: Ledger
    """A row for each of the snapshot's cases, as the history left it; blank for a new case."""
    after: Ledger
    """The same rows for the next run. Each step of judging fills in its own columns."""
    absent: Ledger
    """The cases of the history that the snapshot lacks."""

    @property
    def ours(self) -> Flags:
        """Which of the snapshot's readings are the subject's."""
        ours: Flags = self.implementations == ""
        return ours

    def clues(self, row: int) -> Clues:
        """The words that the paths of this case's source files are likely to contain."""
        module = self.snapshot.cases.properties[row].get("op_module", "")
        return Clues.of(self.after.id[row], self.after.op[row], module)


def match_to_history(
    state: State, snapshot: Snapshot, commits: Sequence[Commit], settings: VerdictSettings, decisions: Decisions
) -> Run:
    meta, notes = snapshot.meta, state.notes
    ref = RunRef(commit=meta.commit, date=meta.date, number=state.runs + 1)
    subject = meta.subject or settings.subject or infer_subject(snapshot, notes.subject, set(state.series.name))
    names = np.array(snapshot.readings.implementation, object)
    ours = is_subject(names, subject)
    present = _describe(snapshot, ours, ref.number)
    rules = apply_rules(settings, present.id, present.experimental)
    present.experimental = rules.experimental
    before, absent = _match(state.ledger, present, decisions, whole=not (meta.subset or snapshot.incomplete))

    after = before.copy()
    for name in ("id", "kind", "suite", "experimental", "seen", "outcome", "retired"):
        setattr(after, name, getattr(present, name))
    # A case that fails early records no properties, and is still the same case.
    after.op = np.where(present.op == "", before.op, present.op)
    after.work = np.where(present.work == "", before.work, present.work)
    new = np.flatnonzero(before.serial == 0)
    after.serial[new] = notes.serials + 1 + np.arange(len(new))

    facts = facts_of(snapshot, ours)
    head = next((commit for commit in (*commits, *snapshot.commits) if same_commit(commit.sha, meta.commit)), None)
    entry = Entry(
        ref=ref,
        tree=meta.tree or (head.tree if head else None),
        dirty=bool(meta.dirty),
        size=len(present),
        commits=_range(commits, snapshot, notes.log[-1].ref.commit if notes.log else None),
        changes=changes_between(notes.facts, facts),
    )
    carried = {
        "subject": subject,
        "serials": notes.serials + len(new),
        "facts": notes.facts.updated(facts),
        "ceilings": meta.ceilings or notes.ceilings,
    }
    return Run(
        snapshot=snapshot,
        settings=settings,
        decisions=decisions,
        ref=ref,
        log=RunLog([*notes.log, entry]),
        notes=notes.model_copy(update=carried),
        subject=subject,
        implementations=np.where(ours, "", names),
        profiles=profiles_for(meta.metrics | settings.metrics),
        rules=rules,
        before=before,
        after=after,
        absent=absent,
    )


def _describe(snapshot: Snapshot, ours: Flags, number: int) -> Ledger:
    cases, readings = snapshot.cases, snapshot.readings
    present = Ledger.blank(len(cases))
    present.id[:] = cases.id
    present.kind[:] = list(map(KINDS.index, cases.kind))
    present.outcome[:] = list(map(OUTCOMES.index, cases.outcome))
    present.seen[:] = number
    present.op[:] = [properties.get("op", "") for properties in cases.properties]
    present.suite[:] = [properties.get("suite", "") for properties in cases.properties]
    present.experimental[:] = [properties.get("tier") == "experimental" for properties in cases.properties]
    flops, moved = readings.number("flops"), readings.number("bytes")
    rows = np.flatnonzero(ours & ((flops > 0) | (moved > 0)))
    work = zip(flops[rows].tolist(), moved[rows].tolist(), np.array(readings.text("dtype"), object)[rows], strict=True)
    present.work[readings.case[rows]] = [f"{flops:g} {moved:g} {dtype}" for flops, moved, dtype in work]
    return present


def _match(past: Ledger, present: Ledger, decisions: Decisions, *, whole: bool) -> tuple[Ledger, Ledger]:
    """The history's row for each present case, and the rows that are left. Only a `whole` run shows what has gone."""
    index = {key: row for row, key in enumerate(zip(past.kind.tolist(), past.id.tolist(), strict=True))}
    keys = zip(present.kind.tolist(), present.id.tolist(), strict=True)
    rows = np.array([index.get(key, -1) for key in keys], np.int64)

    def left() -> Flags:
        return ~np.isin(np.arange(len(past)), rows)

    if (rows < 0).any() and len(past):
        aliased = renames.by_alias(past, present, rows, decisions.aliases) if decisions.aliases else {}
        rows[list(aliased)] = list(aliased.values())
        alike = renames.by_likeness(past, left() & ~past.retired & whole, present, rows < 0)
        rows[list(alike)] = list(alike.values())
    return past.aligned(rows), past.take(left())


def _range(commits: Sequence[Commit], snapshot: Snapshot, previous: str | None) -> list[Commit]:
    """The commits since the previous run. A list that names no parents is no graph, and is taken in its own order."""
    listed = snapshot.commits
    if len(commits) != 1 or not listed or any(commit.parents for commit in listed) or previous is None:
        return list(commits)
    stop = next((row for row, commit in enumerate(listed) if same_commit(commit.sha, previous)), len(listed))
    return listed[:stop] or list(commits)
