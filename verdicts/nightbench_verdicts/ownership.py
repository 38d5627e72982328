"""Gives every case one implementation to be judged on. Each further one of the library's gets a case of its own."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import chain, compress

import numpy as np

from nightbench_schemas.case_ids import with_label
from nightbench_schemas.metrics import RATE_METRICS, TIME_METRICS, UNNAMED
from nightbench_schemas.snapshot import Cases, Snapshot
from nightbench_verdicts.columns import Flags, Texts, among, mapped, where
from nightbench_verdicts.ledger import KINDS, Ledger
from nightbench_verdicts.subject import infer_subject, is_subject, is_timed, place_in, with_ratio


@dataclass(frozen=True)
class Ownership:
    snapshot: Snapshot
    """With the added cases. Each has the readings of its implementation, and those of the rivals."""
    subject: str | None
    own: Texts
    """For each case, the implementation that it is judged on; "" if there is none."""
    ours: Flags
    """For each reading, whether it is that implementation's."""
    others: dict[int, list[str]]
    """What was measured in each case that has none."""
    untimed: dict[int, list[str]]
    """The implementations of each case that only its properties show, by a rate or a declared metric."""
    rivals: set[str]
    """The implementations that are known, and not just guessed, to be another's."""


def assign(
    snapshot: Snapshot,
    declared: str | None,
    metrics: Collection[str] = (),
    *,
    previous: str | None = None,
    ledger: Ledger | None = None,
    known_rivals: Collection[str] = (),
) -> Ownership:
    """`declared` is the subject that the run or the project names; the keywords are what the history knows."""
    readings, count = snapshot.readings, len(snapshot.cases)
    names, timed = np.array(readings.implementation, object), is_timed(readings)
    has_time = np.bincount(readings.case[timed], minlength=count) > 0
    untimed = _untimed(snapshot.cases, {*RATE_METRICS, *metrics})
    subject = declared or infer_subject(snapshot, previous, set(known_rivals), chain(*untimed.values()))
    ours = is_subject(names, subject)
    every = np.array(sorted({*readings.implementation, *chain(*untimed.values())}), object)
    owned = set(every[is_subject(every, subject)])
    # Beside a time, `peak_tflops` is no more than a property.
    untimed = {
        row: kept
        for row, found in untimed.items()
        if (kept := [name for name in found if not has_time[row] or name in owned - {UNNAMED}])
    }
    own = np.full(count, "", object)
    own[readings.case[ours]] = names[ours]
    owners = np.bincount(readings.case[ours], minlength=count)
    several = bool(subject and any(mark in subject for mark in ",*?"))
    unsettled = (owners != 1) | several
    unsettled[list(untimed)] = True
    rows_of: dict[int, list[int]] = {row: [] for row in untimed}
    for row in where(unsettled[readings.case]):
        rows_of.setdefault(int(readings.case[row]), []).append(row)
    if several:
        rows_of |= {row: [] for row in range(count) if row not in rows_of and snapshot.cases.outcome[row] != "passed"}
    if not rows_of:
        return Ownership(snapshot, subject, own, ours, {}, {}, set())

    ratioed = with_ratio(readings)
    beside = {*names[~ours & (owners > 0)[readings.case]]}
    beside |= {name for found in untimed.values() if not owned.isdisjoint(found) for name in found}
    rivals = {*ratioed, *beside, *known_rivals} - owned
    sure = (ratioed | beside if declared else ratioed) - owned
    ids = [snapshot.cases.id[case] for case in rows_of]
    chooser = _Chooser(snapshot, subject, owned, rivals, sure, _history_of(ids, ledger or Ledger()))
    added: list[tuple[int, str]] = []
    others: dict[int, list[str]] = {}
    for case, rows in sorted(rows_of.items()):
        measured = [*names[rows][timed[rows]], *untimed.get(case, ())]
        own[case], further = chooser.choose(case, rows, list(dict.fromkeys(measured)))
        added += [(case, name) for name in further]
        if measured and not own[case]:
            others[case] = sorted(set(measured))
    if added:
        snapshot = _with_cases(snapshot, added, rows_of, owned)
        own = np.append(own, np.array([name for _, name in added], object))
        _clear_bystanders(snapshot, own, added, count)
        untimed |= {count + index: untimed[case] for index, (case, _) in enumerate(added) if case in untimed}
        names = np.array(snapshot.readings.implementation, object)
    ours = (names == own[snapshot.readings.case]) | (names == UNNAMED)
    untimed = {row: [name for name in found if name == own[row] or name not in owned] for row, found in untimed.items()}
    return Ownership(snapshot, subject, own, ours, others, untimed, sure)


def _history_of(ids: list[str], ledger: Ledger) -> Ledger:
    """The rows of these cases, and of those that were added for their further implementations."""
    labels = mapped(partial(with_label, ""), ledger.implementation.tolist()).tolist()
    labelled = np.fromiter(map(str.endswith, ledger.id.tolist(), labels), bool, len(ledger))
    return ledger.take(among(ledger.id, ids) | labelled)


class _Chooser:
    def __init__(
        self, snapshot: Snapshot, subject: str | None, owned: set[str], rivals: set[str], sure: set[str], ledger: Ledger
    ) -> None:
        self.snapshot, self.subject, self.owned, self.rivals, self.sure = snapshot, subject, owned, rivals, sure
        keys = zip((KINDS[kind] for kind in ledger.kind.tolist()), ledger.id.tolist(), strict=True)
        self.judged_on = dict(zip(keys, ledger.implementation.tolist(), strict=True))
        self.labelled: dict[tuple[str, str], list[str]] = {}
        for ((kind, id), name), retired in zip(self.judged_on.items(), ledger.retired.tolist(), strict=True):
            if name and not retired and id.endswith(label := with_label("", name)):
                self.labelled.setdefault((kind, id.removesuffix(label)), []).append(name)
        self.times = [snapshot.readings.number(metric) > 0 for metric in TIME_METRICS]

    def choose(self, case: int, rows: list[int], measured: list[str]) -> tuple[str, list[str]]:
        """The implementation that has the case's own id, and those that get a case each.

        Whichever had an id in the history keeps it, so that no reading continues the series of another.
        """
        cases, implementation = self.snapshot.cases, self.snapshot.readings.implementation
        key = cases.kind[case], cases.id[case]
        before, labelled = self.judged_on.get(key, ""), self.labelled.get(key, [])
        own = {name for name in (*(implementation[row] for row in rows), *measured) if name in self.owned}
        if cases.outcome[case] != "passed":
            # Its failure or skip is theirs too. They have not vanished.
            own |= {name for name in labelled if place_in(self.subject, name) is not None}
        if not own:
            if before in measured and before not in self.sure:
                return before, []
            strangers = [name for name in measured if name not in self.rivals]
            return strangers[0] if len(strangers) == 1 else "", []
        if len(own) > 1 and not self._unnamed_clashes(rows):
            own.discard(UNNAMED)
        ranked = sorted(own, key=lambda name: (name == UNNAMED, place_in(self.subject, name) or 0, name))
        if before in own:
            first = before
        elif labelled and before and place_in(self.subject, before) is not None:
            first = ""
        else:
            first = next((name for name in ranked if name not in labelled), "")
        return first, [name for name in ranked if name != first]

    def _unnamed_clashes(self, rows: list[int]) -> bool:
        """Whether a time without a prefix stands beside the same metric of a named subject, and so is another's."""
        names = self.snapshot.readings.implementation
        timed = ({names[row] for row in rows if has[row]} & self.owned for has in self.times)
        return any(UNNAMED in found and len(found) > 1 for found in timed)


def _untimed(cases: Cases, metrics: Collection[str]) -> dict[int, list[str]]:
    """For each case, the prefixes of its properties that end in one of these metrics."""
    longest_first = sorted(metrics, key=len, reverse=True)
    prefixes: dict[str, str] = {}
    for name in set().union(*cases.properties):
        if metric := next((metric for metric in longest_first if f"_{name}".endswith(f"_{metric}")), None):
            prefixes[name] = name.removesuffix(metric).removesuffix("_") or UNNAMED
    return {
        row: list(dict.fromkeys(prefixes[name] for name in properties if name in prefixes))
        for row, properties in enumerate(cases.properties if prefixes else ())
        if not prefixes.keys().isdisjoint(properties)
    }


def _clear_bystanders(snapshot: Snapshot, own: Texts, added: list[tuple[int, str]], count: int) -> None:
    """Where a case failed with one implementation's error, the cases of those that were timed beside it passed."""
    cases, readings = snapshot.cases, snapshot.readings
    pairs = list(zip(readings.case.tolist(), readings.implementation, strict=True))
    errors = {pair: error for pair, error in zip(pairs, readings.text("error"), strict=True) if error}
    timed = set(compress(pairs, is_timed(readings))) if errors else set()
    families: dict[int, list[int]] = {}
    for copy, (case, _) in enumerate(added, count):
        families.setdefault(case, [case]).append(copy)
    for case, rows in families.items():
        blamed = tuple(f"{own[row]}: {errors[row, own[row]]}" for row in rows if (row, own[row]) in errors)
        if cases.outcome[case] == "failed" and cases.message[case].startswith(blamed):
            for row in rows:
                if (row, own[row]) in timed and (row, own[row]) not in errors:
                    cases.outcome[row], cases.message[row] = "passed", ""


def _with_cases(
    snapshot: Snapshot, added: list[tuple[int, str]], rows_of: Mapping[int, list[int]], owned: set[str]
) -> Snapshot:
    """The snapshot with a copy of a case for each (case, implementation), to which that one's reading is moved."""
    cases, readings = snapshot.cases, snapshot.readings
    sources = [*range(len(cases)), *(case for case, _ in added)]
    copies = Cases(*([getattr(cases, column.name)[row] for row in sources] for column in fields(Cases)))
    moved = set(added)
    pairs = enumerate(zip(readings.case.tolist(), readings.implementation, strict=True))
    places = [(row, pair[0]) for row, pair in pairs if pair not in moved]
    for copy, (case, name) in enumerate(added, len(cases)):
        copies.id[copy] = with_label(cases.id[case], name)
        for row in rows_of[case]:
            if readings.implementation[row] == name or readings.implementation[row] not in owned:
                places.append((row, copy))
    kept = readings.take([row for row, _ in places])
    kept.case = np.array([case for _, case in places], np.int32)
    return replace(snapshot, cases=copies, readings=kept)
