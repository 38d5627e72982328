"""Each call as a verdict and a sentence."""

import math
from statistics import fmean

from nightbench_schemas.report import Verdict
from nightbench_schemas.units import format_change, format_share, plural
from nightbench_verdicts.environment import describe_changes, slowdowns
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.record import Evidence
from nightbench_verdicts.wording import journey, listed

_CONDITIONS = {"timing": "timing method", "l2_flush": "cache flush", "flops": "flops", "bytes": "bytes"}


def percent(log_change: float) -> str:
    return format_change(math.expm1(min(log_change, 700)))


class Explainer:
    """Puts the calls of one metric into words."""

    def __init__(self, judged: Judged) -> None:
        self.calls, self.movement, self.record = judged.calls, judged.movement, judged.record
        self.question = question = judged.question
        self.now, self.past, self.profile = question.now, question.past, question.profile
        self.verdicts: dict[int, Verdict] = dict.fromkeys(Call, "inconclusive")
        self.verdicts |= {Call.NEW: "new", Call.SAME: "unchanged", Call.WORSE: "regressed", Call.BETTER: "improved"}
        self.verdicts |= {Call.RIVALS: "environment", Call.CLOCKS: "environment", Call.LIMITS: "environment"}
        # Only rivals or metadata can say whose doing a shift is.
        if self.movement.rivals or question.run.log.changes_since(int(self.past.entered_in.max(initial=0))):
            self.verdicts[Call.SHIFTED] = "environment"

    def journey(self, row: int) -> str:
        return journey(float(self.calls.base[row]), float(self.now.value[row]), self.profile.unit)

    def reason(self, row: int) -> str:
        calls, call = self.calls, self.calls.call[row]
        if call == Call.NEW:
            return "It has no earlier reading to be compared with."
        if call == Call.UNLIKE:
            return f"It is not compared, because its {self._unlike(row) or 'history starts again at this run'}."
        what = "It" if self.profile.role in ("time", "compile") else f"Its {self.profile.name}"
        went = f"{what} went {self.journey(row)}"
        if calls.gradual[row]:
            went = f"{what} drifted {self.journey(row)} over {plural(int(self.past.count[row]), 'run')}"
        elif calls.returned[row] and call != Call.SAME:
            went += ", back to its earlier level"
        noise = f"its noise of ±{math.expm1(min(calls.threshold[row], 700)):.1%}"
        shift = f"cases of its size moved {percent(calls.centre[row])}"
        rival = f"its rival {self.now.name[calls.control[row]]} moved {percent(calls.control_change[row])}"
        control = f", while {rival}" if calls.control[row] >= 0 else ""
        match call:
            case Call.WORSE | Call.BETTER if self.movement.shifted:
                return f"{went}, far outside the run's shift, in which {shift}{control}."
            case Call.WORSE | Call.BETTER if calls.readings[row] > 1 and not calls.gradual[row]:
                return f"{went} and has stayed there for {calls.readings[row]} readings{control}."
            case Call.WORSE | Call.BETTER:
                return f"{went}, beyond {noise}{control}."
            case Call.WATCHED:
                return f"{went}, beyond {noise}; it is watched, as {self._why_watched(row)}."
            case Call.FAMILIAR:
                return f"{went}, beyond {noise}, but it has been there on other recent runs."
            case Call.UNSURE if calls.evidence[row] == Evidence.REFUTED:
                return f"{went}, which another measurement of this commit did not show."
            case Call.UNSURE if calls.runs[row] < self.question.parameters.few:
                return f"{went}, which its short history cannot yet tell from noise."
            case Call.UNSURE:
                return f"{went}, which is unusual for it but still within {noise}."
            case Call.RIVALS:
                return f"{went} and {rival} with it, so the machine or the harness moved."
            case Call.CLOCKS:
                clocks = f"{self.past.clock[row]:.0f} to {self.now.clock[row]:.0f} MHz"
                return f"{went}, which the SM clock under load explains by going from {clocks}."
            case Call.LIMITS:
                changes = self.question.run.log.changes_since(int(self.past.entered_in[row]))
                limits = [change for change in changes if slowdowns([change], sampled=True)]
                return f"{went}, which the change of {describe_changes(limits)} can explain; it has no rival to tell."
            case Call.SCATTERED:
                return f"{went}, no further than many rivals scattered in this run."
            case Call.SHIFTED:
                return f"{went} in a shift of the whole run, in which {shift}."
            case Call.DISTURBED:
                return f"{went} in a disturbed run, so the reading is not trusted."
            case Call.IMPOSSIBLE:
                which = "this reading" if self.now.impossible[row] else "the earlier one"
                return f"{went}, but {which} is faster than the hardware allows."
        return f"{went}, within {noise}."

    def _why_watched(self, row: int) -> str:
        if self.calls.evidence[row] == Evidence.CODE_SAME:
            return "its machine code has not changed"
        if not self.record.is_trusted(self.question.parameters):
            if not (lasted := fmean(self.record.lasted)):
                return "no such first reading has lasted on this testbed lately"
            return f"only {format_share(lasted)} of such first readings have lasted on this testbed"
        return "the run's median moved too" if self.movement.wandered else "its history is too short to go by"

    def _unlike(self, row: int) -> str:
        changed = []
        for name, label in _CONDITIONS.items():
            if self.question.unlike[name][row]:
                values = (getattr(side, name)[row] for side in (self.past, self.now))
                before, after = (value if isinstance(value, str) else f"{value:,.0f}" for value in values)
                changed.append(f"{label} went from {before} to {after}")
        return listed(changed, 4) if changed else ""
