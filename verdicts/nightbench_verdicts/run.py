"""A snapshot whose cases are matched with those of the history that it is judged against."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightbench_schemas.case_ids import EXECUTABLE, steady_path
from nightbench_schemas.decisions import Decisions
from nightbench_schemas.legs import setup_of
from nightbench_schemas.meta import Commit
from nightbench_schemas.report import RunRef
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_verdicts import renames, variants
from nightbench_verdicts.ancestry import same_commit
from nightbench_verdicts.columns import Flags, Texts, mapped, property_of, shared
from nightbench_verdicts.environment import changes_between, cpu_model, facts_of
from nightbench_verdicts.ledger import KINDS, OUTCOMES, Ledger
from nightbench_verdicts.ownership import Ownership, assign
from nightbench_verdicts.profiles import MIN_CHANGE_OF_GUESS, CaseRules, Profile, apply_rules, profiles_for
from nightbench_verdicts.runlog import Entry, RunLog
from nightbench_verdicts.state import Notes, State
from nightbench_verdicts.subject import is_subject
from nightbench_verdicts.suspects import Clues


@dataclass(frozen=True)
class Run:
    snapshot: Snapshot
    """With a further case for each further implementation that the library owns."""
    settings: VerdictSettings
    decisions: Decisions
    ref: RunRef
    log: RunLog
    """The earlier runs, and this one."""
    notes: Notes
    """What carries over to the next run, as far as it is known before judging."""
    subject: str | None
    ownership: Ownership
    previous_cpu: str
    """The CPU model as it was known before this run."""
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

    @cached_property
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
    metrics, rivals = meta.metrics | settings.metrics, set(state.series.name)
    owners = assign(
        snapshot,
        meta.subject or settings.subject,
        metrics,
        previous=notes.subject,
        ledger=state.ledger,
        known_rivals=rivals,
    )
    snapshot, subject, ours = owners.snapshot, owners.subject, owners.ours
    names = np.array(snapshot.readings.implementation, object)
    present = _describe(snapshot, ours, ref.number)
    rules = apply_rules(settings, present.id, present.experimental)
    present.experimental = rules.experimental
    if any(tracked.finding.kind == "shift" and tracked.finding.runs == 1 for tracked in notes.findings):
        alone = np.bincount(snapshot.readings.case, minlength=len(present)) == 1
        rules.min_change[alone & ~is_subject(owners.own, subject) & np.isnan(rules.min_change)] = MIN_CHANGE_OF_GUESS
    decisions = variants.under_present_ids(decisions, present.id, state.ledger)
    setups = notes.facts.values, setup_of(meta)
    before, absent = _match(state.ledger, present, decisions, setups, whole=not (meta.subset or snapshot.incomplete))

    after = before.copy()
    for name in ("id", "kind", "suite", "executable", "experimental", "seen", "outcome", "retired"):
        setattr(after, name, getattr(present, name))
    # A case that fails early records no properties, and is still the same case.
    after.op = np.where(present.op == "", before.op, present.op)
    after.work = np.where(present.work == "", before.work, present.work)
    after.implementation = np.where(owners.own == "", before.implementation, owners.own)
    # When the whole subject changes places with a rival, all of history starts again instead.
    new = np.flatnonzero((before.serial == 0) | (_handed_over(owners, before) & (subject not in rivals)))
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
        "first_cpu": notes.first_cpu or cpu_model(facts),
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
        ownership=owners,
        previous_cpu=cpu_model(notes.facts),
        implementations=np.where(ours, "", names),
        profiles=profiles_for(metrics),
        rules=rules,
        before=before,
        after=after,
        absent=absent,
    )


def _handed_over(owners: Ownership, before: Ledger) -> Flags:
    """The cases whose history is that of an implementation which is still there, and is now a rival."""
    readings = owners.snapshot.readings
    former = np.array(readings.implementation, object) == before.implementation[readings.case]
    still_there = np.bincount(readings.case[former & ~owners.ours], minlength=len(before)) > 0
    handed: Flags = still_there & (owners.own != "")
    return handed


def _describe(snapshot: Snapshot, ours: Flags, number: int) -> Ledger:
    cases, readings = snapshot.cases, snapshot.readings
    present = Ledger.blank(len(cases))
    present.id[:] = cases.id
    present.kind = mapped(KINDS.index, cases.kind, np.int8)
    present.outcome = mapped(OUTCOMES.index, cases.outcome, np.int8)
    present.seen[:] = number
    present.op, present.suite = property_of(cases.properties, "op"), property_of(cases.properties, "suite")
    paths = property_of(cases.properties, EXECUTABLE, None).tolist()
    present.executable = mapped(lambda path: "" if path is None else steady_path(path), paths)
    present.experimental = property_of(cases.properties, "tier") == "experimental"
    flops, moved = readings.number("flops"), readings.number("bytes")
    rows = np.flatnonzero(ours & ((flops > 0) | (moved > 0)))
    work = zip(flops[rows].tolist(), moved[rows].tolist(), np.array(readings.text("dtype"), object)[rows], strict=True)
    present.work[readings.case[rows]] = shared(map("%g %g %s".__mod__, work))
    return present


def _match(
    past: Ledger, present: Ledger, decisions: Decisions, setups: tuple[variants.Setup, variants.Setup], *, whole: bool
) -> tuple[Ledger, Ledger]:
    """The history's row for each present case, and the rows that are left. Only a `whole` run shows what has gone."""
    if len(past) == len(present) and (past.id == present.id).all() and (past.kind == present.kind).all():
        past.id = present.id.copy()  # The same texts, which are then held once.
        return past.aligned(np.arange(len(past))), Ledger()
    index = {key: row for row, key in enumerate(zip(past.kind.tolist(), past.id.tolist(), strict=True))}
    keys = zip(present.kind.tolist(), present.id.tolist(), strict=True)
    rows = np.array([index.get(key, -1) for key in keys], np.int64)

    def left() -> Flags:
        return ~np.isin(np.arange(len(past)), rows)

    if (rows < 0).any() and len(past):
        same = variants.by_chance(past, present, rows < 0)
        rows[list(same)] = list(same.values())
        relabelled = variants.by_label(past, left(), present, rows < 0, setups)
        rows[list(relabelled)] = list(relabelled.values())
        aliased = renames.by_alias(past, present, rows, decisions.aliases) if decisions.aliases else {}
        rows[list(aliased)] = list(aliased.values())
        alike = renames.by_likeness(past, left() & ~past.retired & whole, present, rows < 0)
        rows[list(alike)] = list(alike.values())
    return past.aligned(rows).settle(), past.take(left())


def _range(commits: Sequence[Commit], snapshot: Snapshot, previous: str | None) -> list[Commit]:
    """The commits since the previous run. A list that names no parents is no graph, and is taken in its own order."""
    listed = snapshot.commits
    if len(commits) != 1 or not listed or any(commit.parents for commit in listed) or previous is None:
        return list(commits)
    stop = next((row for row, commit in enumerate(listed) if same_commit(commit.sha, previous)), len(listed))
    return listed[:stop] or list(commits)
