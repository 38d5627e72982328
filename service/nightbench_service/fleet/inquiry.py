"""An investigation's reasoning: from the steps so far to what is known, and what to measure next. It does no I/O."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from nightbench_schemas.ab import AbCase, AbResult
from nightbench_schemas.investigation import Culprit, Method, Step
from nightbench_schemas.units import format_change, plural, short_hash
from nightbench_service.fleet.bisection import Range
from nightbench_service.fleet.marks import Confirmation, Mark, Symptom, confirm, mark, measured_size

# A commit is named only if it adds this much of the whole slowdown by itself; less is a drift that it merely tipped.
_OWN_SHARE = 1 / 3
# An A/B may stop once it rules out twice its `min_change`, so a fifth settles a case clear of the halfway mark.
_RESOLUTION = 1 / 5
_FINEST_CHANGE = 0.002


@dataclass(frozen=True)
class Measurement:
    """An A/B to be made."""

    kind: Literal["confirm", "bisect"]
    base: str
    commit: str
    cases: list[str]
    min_change: float | None
    method: Method = "timing"


@dataclass
class _Trail:
    """What bisection knows of one reproduced case."""

    size: float | None
    marks: dict[str, Mark] = field(default_factory=dict)
    sizes: dict[str, float] = field(default_factory=dict)
    kernels: dict[str, Mark] = field(default_factory=dict)
    """The mark that timing gave each identity of its kernels. Empty where identity says nothing of its time."""
    inferred: set[str] = field(default_factory=set)
    """The commits that were marked by their identity alone."""
    unknown: set[str] = field(default_factory=set)
    """The commits whose identity did not mark them, so that they must be timed."""

    def learn(self, commit: str, case: AbCase | None) -> None:
        """Takes a whole A/B of the commit."""
        self.marks[commit] = found = mark(self.size, case)
        self.inferred.discard(commit)
        code_id = case and case.head_code_id
        if self.kernels and code_id and found != "skip" and self.kernels.setdefault(code_id, found) != found:
            # The same kernels are both fast and slow, so nothing that they marked can stand.
            self.marks = {sha: each for sha, each in self.marks.items() if sha not in self.inferred}
            self.kernels, self.inferred = {}, set()

    def recognise(self, commit: str, case: AbCase | None) -> None:
        """Takes one reading of the commit. It is marked if its kernels were timed before, and the reading agrees."""
        known, size = self.kernels.get((case and case.head_code_id) or ""), measured_size(case)
        if known and size is not None and self.size and (size > self.size / 2) == (known == "bad"):
            self.marks[commit] = known
            self.inferred.add(commit)
        else:
            self.unknown.add(commit)


class Inquiry:
    def __init__(
        self, commits: Range, first_bad: str, symptoms: Mapping[str, Symptom], unbuildable: Collection[str] = ()
    ) -> None:
        """`symptoms` are by case, the worst first."""
        self._range, self._first_bad, self._symptoms = commits, first_bad, symptoms
        self._unbuildable = set(unbuildable)
        self._confirmations: dict[str, Confirmation] = {}
        self._trails: dict[str, _Trail] = {}
        self._doubt = ""

    def take(self, step: Step, cases: Sequence[str], result: AbResult) -> Step:
        """Learns from a finished step, and returns it with its result."""
        found: dict[str, AbCase] = {}
        # The job may have measured other findings' cases too.
        for case in () if result.unbuildable else (case for case in result.cases if case.id in self._symptoms):
            # A workload's test and its benchmark can share an id.
            timed = self._symptoms[case.id].size is not None
            if case.id not in found or (case.change is not None if timed else case.head_outcome == "failed"):
                found[case.id] = case
        broken = [result.base if side == "base" else result.head for side in result.unbuildable]
        self._unbuildable.update(broken)
        note = f"{' and '.join(short_hash(sha) for sha in broken)} does not build." if broken else ""
        marks = self._confirm(found) if step.kind == "confirm" else self._narrow(step, cases, found)
        outcome = (
            "mixed"
            if {"good", "bad"} <= marks
            else "bad"
            if "bad" in marks
            else "good"
            if "good" in marks
            else "skipped"
        )
        if step.method == "identity" and not broken and all(case.low is None for case in found.values()):
            note = "Its kernels are those of a commit that was timed." if marks else "Its kernels do not settle it."
        elif outcome == "skipped":
            note = note or next((case.reason for case in found.values() if case.reason), "Its cases gave no result.")
            self._doubt = note if step.kind == "confirm" else self._doubt
        change = max((case.change for case in found.values() if case.change is not None), default=None)
        return step.model_copy(update={"result": outcome, "note": note, "change": change})

    def next_measurement(self) -> Measurement | None:
        if not self._confirmations:
            sizes = [symptom.size for symptom in self._symptoms.values()]
            # Finer than a step, since a case counts as reproduced at a third of its size.
            finer = [size and size * 2 / 3 for size in sizes]
            return Measurement("confirm", self._range.good, self._first_bad, [*self._symptoms], _min_change(finer))
        if not self._range.is_known:
            return None
        wanted = (self._range.next_commit(trail.marks, self._unbuildable) for trail in self._trails.values())
        if (commit := next(filter(None, wanted), None)) is None:
            return self._time_culprit()
        # Every case that the commit could still explain comes along, so cases with different causes share early steps.
        cases = [
            case
            for case, trail in self._trails.items()
            if commit not in trail.marks and commit in self._range.candidates(trail.marks)[1:]
        ]
        known = all(self._trails[case].kernels and commit not in self._trails[case].unknown for case in cases)
        # Times are known against the good commit only, and a branch that forked before it has another base.
        return self._step_at(
            commit, cases, "identity" if known and self._range.base_of(commit) == self._range.good else "timing"
        )

    def suites_of(self, cases: Sequence[str]) -> list[str]:
        """Empty if any is unknown. A suite that is a command may run in full, however few cases are asked for."""
        suites = {self._symptoms[case].suite or "" for case in cases}
        return sorted(suites) if all(suites) else []

    def conclusion(self, *, ended: bool, interruption: str = "") -> dict[str, Any]:
        """The fields of an `Investigation` that say what is known."""
        if not self._trails:
            state, summary = self._unconfirmed(ended)
            return {"state": state, "summary": f"{summary} {interruption}".strip(), "commit": None, "culprits": []}
        culprits = self._culprits()
        sentences = [self._confirmed(), *(self._about(culprit, len(culprits) > 1, ended) for culprit in culprits[:5])]
        if len(culprits) > 5:
            sentences.append(f"Its other cases have {plural(len(culprits) - 5, 'further cause')}.")
        return {
            "state": "confirmed" if ended else "bisecting",
            "summary": " ".join([*sentences, interruption]).strip(),
            "commit": next((culprit.commit for culprit in culprits if culprit.commit), None),
            "culprits": culprits,
        }

    def _step_at(self, commit: str, cases: list[str], method: Method) -> Measurement:
        base, sizes = self._range.base_of(commit) or self._range.good, [self._trails[case].size for case in cases]
        return Measurement("bisect", base, commit, cases, _min_change(sizes), method)

    def _time_culprit(self) -> Measurement | None:
        """A whole A/B of a commit at which kernels changed, since none is named on its identity alone."""
        untimed: dict[str, list[str]] = defaultdict(list)
        for case, trail in self._trails.items():
            if len(left := self._range.candidates(trail.marks)) == 1 and left[0] in trail.inferred:
                untimed[left[0]].append(case)
        return next((self._step_at(commit, cases, "timing") for commit, cases in untimed.items()), None)

    def _confirm(self, found: Mapping[str, AbCase]) -> set[Mark]:
        marks: set[Mark] = set()
        for case, symptom in self._symptoms.items():
            self._confirmations[case] = verdict = confirm(symptom, found.get(case))
            marks.add("bad" if verdict == "reproduced" else "skip" if verdict == "unclear" else "good")
            if verdict == "reproduced":
                size = None if symptom.size is None else measured_size(found[case])
                self._trails[case] = _Trail(size, sizes={self._range.good: 0, self._first_bad: size or 0})
                before, after = found[case].base_code_id, found[case].head_code_id
                if size is not None and before and after and before != after:
                    self._trails[case].kernels = {before: "good", after: "bad"}
        return marks

    def _narrow(self, step: Step, cases: Sequence[str], found: Mapping[str, AbCase]) -> set[Mark]:
        commit, trails = step.commit, {case: self._trails[case] for case in cases if case in self._trails}
        for case, trail in trails.items():
            # An interval shows a whole A/B, which a worker of an earlier release makes whatever is asked.
            if step.method == "identity" and case in found and found[case].low is None:
                trail.recognise(commit, found[case])
            else:
                trail.learn(commit, found.get(case))
            if (size := measured_size(found.get(case))) is not None:
                trail.sizes[commit] = size
        return {trail.marks[commit] for trail in trails.values() if commit in trail.marks}

    def _culprits(self) -> list[Culprit]:
        groups: dict[tuple[tuple[str, ...], bool], list[str]] = defaultdict(list)
        for case, trail in self._trails.items():
            left = self._range.candidates(trail.marks) if self._range.is_known else []
            groups[tuple(left), len(left) == 1 and self._is_sudden(trail, left[0])].append(case)
        culprits = []
        for (candidates, pinned), cases in groups.items():
            culprit = Culprit(cases=cases, candidates=[*candidates])
            if pinned:
                commit = self._range.commits[candidates[0]]
                culprit.commit, culprit.subject, culprit.author = commit.sha, commit.subject, commit.author
            culprits.append(culprit)
        return culprits

    def _is_sudden(self, trail: _Trail, sha: str) -> bool:
        if trail.size is None or sha not in trail.sizes:
            return True
        before = max((trail.sizes.get(parent, 0) for parent in self._range.commits[sha].parents), default=0)
        return trail.sizes[sha] - before >= _OWN_SHARE * trail.size

    def _confirmed(self) -> str:
        sizes = [trail.size for trail in self._trails.values() if trail.size is not None]
        count, total = len(self._trails), len(self._symptoms)
        share = f" for {count} of the {total} cases measured" if count < total else ""
        return f"Confirmed on one card{share}{f' ({format_change(math.expm1(max(sizes)))})' if sizes else ''}."

    def _about(self, culprit: Culprit, several: bool, ended: bool) -> str:
        whose = f" of {plural(len(culprit.cases), 'case')}" if several else ""
        left = culprit.candidates
        if culprit.commit:
            subject = f" ({culprit.subject[:100]})" if culprit.subject else ""
            return f"The cause{whose} is {short_hash(culprit.commit)}{subject}."
        if not left:
            good, bad = short_hash(self._range.good), short_hash(self._first_bad)
            return f"No known commits lead from {good} to {bad}, so it is not bisected."
        if len(left) == 1:
            halfway = short_hash(left[0])
            return f"The slowdown{whose} built up over several commits, and passed its halfway mark at {halfway}."
        broken = sum(sha in self._unbuildable for sha in left) if ended else 0
        why = f", of which {plural(broken, 'does', 'do')} not build" if broken else ""
        return (
            f"The cause{whose} is among {len(left)} commits from {short_hash(left[-1])} to {short_hash(left[0])}{why}."
        )

    def _unconfirmed(self, ended: bool) -> tuple[str, str]:
        if not self._confirmations:
            return (
                ("inconclusive", "It was not measured again.")
                if ended
                else ("confirming", "It is being measured again.")
            )
        good, bad = short_hash(self._range.good), short_hash(self._first_bad)
        counts = Counter(self._confirmations.values())
        if counts["unclear"] * 2 >= counts.total():
            return "inconclusive", f"Measuring {good} against {bad} did not settle it. {self._doubt}".strip()
        if counts["environment"] >= counts["not_reproduced"]:
            timed = any(symptom.size for symptom in self._symptoms.values())
            symptom = "is now as slow" if timed else "now fails too"
            return (
                "environment",
                f"The last good commit, {good}, {symptom}, so the environment changed and not the code.",
            )
        return "not_reproduced", f"It did not happen again when {bad} was measured against {good} on one card."


def _min_change(sizes: Sequence[float | None]) -> float | None:
    smallest = min((size for size in sizes if size is not None), default=None)
    return None if smallest is None else max(math.expm1(smallest * _RESOLUTION), _FINEST_CHANGE)
