"""Collects each side's observations over the rounds, and gives each case its verdict so far."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

from nightbench_schemas.ab import AbCase, AbVerdict
from nightbench_schemas.base import CaseKind, Outcome
from nightbench_schemas.case_ids import steady_names, steady_path
from nightbench_schemas.kernels import parse_kernels
from nightbench_schemas.metrics import COMPILE_METRICS, TIME_METRICS
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_verdicts.ab.intervals import decide, estimate, passes_screen
from nightbench_verdicts.ab.thresholds import resolutions
from nightbench_verdicts.differences.kernels import pair_kernels
from nightbench_verdicts.differences.sentences import SAME_CODE, sentence
from nightbench_verdicts.ownership import assign

JUDGED = (*TIME_METRICS, COMPILE_METRICS[0])
CONDITIONS = {
    "timing": "timing method",
    "l2_flush": "cache flush",
    "flops": "amount of work",
    "bytes": "amount of work",
}
"""Readings are compared only where these are the same."""
IDENTITY = ("code_id", "kernels")
OUTCOME_ROUNDS = 2
"""An outcome that differs between the sides must do so twice, or a flaky test would be pinned on the commit."""

Key = tuple[CaseKind, str]


@dataclass(frozen=True)
class Observation:
    """One case in one process."""

    outcome: Outcome
    message: str
    properties: dict[str, str]
    times: dict[str, float] = field(default_factory=dict)
    """The subject's times, by metric."""
    conditions: dict[str, str | float] = field(default_factory=dict)
    identity: dict[str, str] = field(default_factory=dict)
    """The subject's `code_id` and `kernels`, as far as they are recorded."""


class Tally:
    """One side's observations."""

    def __init__(self) -> None:
        self.seen: dict[Key, list[Observation]] = defaultdict(list)
        """By steady name, since an address in an id differs between processes."""
        self.ids: dict[Key, str] = {}
        """The id that each case had at first."""
        self._rivals: set[str] = set()

    def add(self, snapshot: Snapshot, subject: str | None) -> None:
        owners = assign(snapshot, subject, known_rivals=self._rivals)
        cases, readings = owners.snapshot.cases, owners.snapshot.readings
        names = steady_names(cases.id)
        # Later rounds hold only a few cases, which may not show who the rivals are.
        self._rivals.update(compress(readings.implementation, ~owners.ours))
        fresh = [Observation(*row) for row in zip(cases.outcome, cases.message, cases.properties, strict=True)]
        for row, case in enumerate(readings.case):
            if owners.ours[row]:
                numbers = {name: float(column[row]) for name, column in readings.numbers.items()}
                numbers = {name: value for name, value in numbers.items() if math.isfinite(value) and value > 0}
                known = numbers | {name: text for name, column in readings.texts.items() if (text := column[row])}
                fresh[case].times.update({name: numbers[name] for name in JUDGED if name in numbers})
                fresh[case].conditions.update({name: known[name] for name in CONDITIONS if name in known})
                fresh[case].identity.update({name: str(known[name]) for name in IDENTITY if name in known})
        for kind, case_id, observation in zip(cases.kind, cases.id, fresh, strict=True):
            self.seen[kind, names[case_id]].append(observation)
            self.ids.setdefault((kind, names[case_id]), case_id)


def judge_rounds(
    base: Tally, head: Tally, named: Sequence[str] | None, settings: VerdictSettings, resolution: float
) -> tuple[list[AbCase], list[Key]]:
    """The verdicts so far of the `named` cases, or of all, and the cases that another round could still decide."""
    asked = {steady_path(case_id): case_id for case_id in named or ()}
    keys = [key for key in head.seen | base.seen if named is None or key[1] in asked]
    ids = [asked.get(key[1]) or head.ids.get(key) or base.ids[key] for key in keys]
    cases, undecided = [], []
    for key, case_id, min_change in zip(keys, ids, resolutions(ids, settings, resolution), strict=True):
        case, again = judge((key[0], case_id), base.seen.get(key, []), head.seen.get(key, []), min_change)
        cases.append(case)
        if again:
            undecided.append(key)
    found = set(ids)
    absent = [case_id for case_id in dict.fromkeys(named or ()) if case_id not in found]
    cases += [AbCase(id=case_id, verdict="missing", reason="Neither revision has it.") for case_id in absent]
    return cases, undecided


def judge(key: Key, base: list[Observation], head: list[Observation], min_change: float) -> tuple[AbCase, bool]:
    """The case with its verdict so far, and whether another round could change that verdict."""
    before, after = _worst(base), _worst(head)
    case = AbCase(
        id=key[1],
        kind=key[0],
        verdict="inconclusive",
        base_outcome=before,
        head_outcome=after,
        rounds=max(len(base), len(head)),
        experimental=any(each.properties.get("tier") == "experimental" for each in head or base),
        reason=next((each.message.partition("\n")[0] for each in head if each.message), ""),
    )
    if any(len({each.outcome for each in side}) > 1 for side in (base, head)):
        case.reason = "Its outcome differed between processes of one revision."
        return case, False
    if before != after or before != "passed":
        case.verdict = _outcome_verdict(before, after)
        return case, case.verdict in ("broke", "fixed") and case.rounds < OUTCOME_ROUNDS
    return case, _judge_times(case, base, head, min_change)


def _worst(observations: list[Observation]) -> Outcome | None:
    order: list[Outcome] = ["failed", "passed", "skipped"]
    return min((each.outcome for each in observations), key=order.index, default=None)


def _outcome_verdict(before: Outcome | None, after: Outcome | None) -> AbVerdict:
    if before is None or after is None:
        return "missing" if after is None else "new"
    if after == "failed":
        return "still_failing" if before == "failed" else "broke"
    if after == "skipped":
        return "unchanged" if before == "skipped" else "missing"
    return "fixed" if before == "failed" else "new"


def _code_id(observations: list[Observation]) -> str | None:
    """None if it varies between processes, as with an autotuner."""
    found = {each.identity.get("code_id") for each in observations}
    return found.pop() if len(found) == 1 else None


def _judge_times(case: AbCase, base: list[Observation], head: list[Observation], min_change: float) -> bool:
    both = base + head
    if not any(each.times for each in both):
        case.verdict = "unchanged"
        return False
    for name, words in CONDITIONS.items():
        if len({each.conditions[name] for each in both if name in each.conditions}) > 1:
            case.reason = f"The {words} differs, so the times are not compared."
            return False
    case.metric = next((name for name in JUDGED if all(name in each.times for each in both)), None)
    if case.metric is None:
        case.reason = "Some of its processes gave no time."
        return False
    found = estimate([each.times[case.metric] for each in base], [each.times[case.metric] for each in head])
    case.base, case.value, case.change, case.low, case.high = (
        found.base,
        found.value,
        found.change,
        found.low,
        found.high,
    )
    case.base_code_id, case.head_code_id = _code_id(base), _code_id(head)
    case.verdict = decide(found, min_change)
    if case.verdict == "inconclusive" and case.same_kernels and passes_screen(case.change, min_change):
        case.verdict = "unchanged"
    if case.verdict == "inconclusive":
        case.reason = "More rounds are needed to tell."
    elif case.verdict != "unchanged":
        case.explanation = SAME_CODE if case.same_kernels else _explain(base[-1], head[-1])
    return case.verdict == "inconclusive"


def _explain(base: Observation, head: Observation) -> str | None:
    before, after = (parse_kernels(side.identity.get("kernels", "[]")) for side in (base, head))
    return sentence(None, pair_kernels(before, after), [], "unknown") if before and after else None
