"""Explains each case of a run against its base, and puts that into the report's rows and findings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nightbench_schemas.report import Blame
from nightbench_schemas.units import plural
from nightbench_verdicts.case_list import CaseColumns, nested_json
from nightbench_verdicts.columns import Flags, Floats, where
from nightbench_verdicts.differences.differ import Differ, Explanation
from nightbench_verdicts.differences.sentences import SAME_CODE
from nightbench_verdicts.differences.versions import Versions
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.judge import Timing
from nightbench_verdicts.timing.record import Evidence

LARGE_CHANGE = 0.1
"""Unchanged code seldom moves by 2%, so this much is worth waiting for a second reading before anything passes."""

_NOTHING = Explanation()


def doubts_of_same_code(run: Run, time: Judged) -> list[str]:
    """One reading of unchanged code fails no run, but a large move does not pass either."""
    calls = time.calls
    large = time.watched & (calls.evidence == Evidence.CODE_SAME) & (calls.change > np.log1p(LARGE_CHANGE))
    if not (count := int((large & ~run.after.experimental[time.question.now.case]).sum())):
        return []
    return [f"{plural(count, 'case')} slowed by over {LARGE_CHANGE:.0%} with the same code; the next reading decides."]


@dataclass(frozen=True)
class _MainReadings:
    """For each of the differ's cases, the reading of the first metric that can decide its verdict."""

    base: Floats
    value: Floats
    noise: Floats
    moved: Flags
    stepped: Flags
    """Whether the move is the case's own."""


class Explanations:
    def __init__(self, differ: Differ, timing: Timing) -> None:
        self.differ = differ
        size = len(differ.cases)
        self._main = main = _MainReadings(*np.full((3, size), np.nan), *np.zeros((2, size), bool))
        for judged in reversed([timing.time, *timing.others]):
            now, calls = judged.question.now, judged.calls
            if judged.question.profile.gates:
                ours = now.ours & now.live
                rows = np.searchsorted(differ.cases, now.case[ours])
                main.base[rows], main.value[rows] = calls.base[ours], now.value[ours]
                main.noise[rows] = np.nan_to_num(np.expm1(calls.threshold[ours]))
                main.moved[rows] = ~calls.among(Call.SAME)[ours]
                main.stepped[rows] = calls.among(Call.WORSE, Call.BETTER, Call.WATCHED)[ours]

    @cached_property
    def _by_case(self) -> dict[int, Explanation]:
        """Only cases in which something can differ are looked at, so a quiet night costs nothing."""
        differ, main = self.differ, self._main
        has_older = np.isin(differ.now.serial, differ.past.serial[differ.past.age > 0])
        found = {}
        for row in where(~np.isnan(main.base) & (~differ.is_plain | main.stepped | (main.moved & has_older))):
            move = (main.base[row], main.value[row], main.noise[row]) if main.moved[row] else ()
            one = differ.explain(row, *move)
            if main.stepped[row] and one.code == "same":
                one = replace(one, explanation=one.explanation or SAME_CODE)
            elif not main.stepped[row] and one.code != "changed":
                one = replace(one, kernels=[])
            found[int(differ.cases[row])] = one
        return found

    def add_to(self, rows: CaseColumns) -> None:
        """Fills in the report's rows, which are in the order of the snapshot's cases."""
        differ = self.differ
        rows.code[differ.cases[differ.is_plain & differ.now.has_code & ~np.isnan(self._main.base)]] = "same"
        for case, one in self._by_case.items():
            rows.code[case], rows.explanation[case] = one.code, one.explanation
            rows.differences[case], rows.kernels[case] = nested_json(one.differences), nested_json(one.kernels)

    def of(self, case: int) -> Explanation:
        """That of a row of the snapshot's cases."""
        return self._by_case.get(case, _NOTHING)

    def blame(self, cases: Sequence[int], otherwise: Blame, *, changed_environment: bool) -> Blame:
        """Whose doing these cases' slowdown is. Code that is not known leaves it as it would `otherwise` be."""
        codes = {self.of(case).code for case in cases}
        if codes == {"same"}:
            return "environment" if changed_environment else "unattributed" if otherwise == "kernel" else otherwise
        # The same source that compiles to other code in another environment is that environment's doing.
        return "kernel" if "changed" in codes and otherwise != "environment" else otherwise

    def versions(self) -> Versions:
        """The versions after this run."""
        main = self._main
        if self.differ.run.snapshot.meta.disturbed:
            return self.differ.next_versions(np.full(len(main.value), np.nan), np.zeros(len(main.value), bool))
        return self.differ.next_versions(main.value, restarted=np.isnan(main.base))
