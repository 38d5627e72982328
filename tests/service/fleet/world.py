"""A made-up repository whose A/Bs are worked out instead of measured."""

import math

from nightbench_schemas.ab import AbCase, AbResult
from nightbench_schemas.meta import Commit
from nightbench_verdicts.ancestry import commits_between, graph_of
from tests.support.nights import sha


def line(last, first=1):
    return {number: [number - 1] for number in range(first, last + 1)}


class World:
    """`parents` is the graph. `effects` maps a case to {commit: a factor on its time, or "breaks"}.

    `recompiled` are the commits that change the cases' kernels; with None, identity is not recorded.
    """

    def __init__(self, parents, effects, unbuildable=(), recompiled=None):
        self.recompiled = recompiled
        self.commits = [
            Commit(sha=sha(name), parents=[sha(each) for each in above], subject=f"Change {name}")
            for name, above in reversed(parents.items())
        ]
        self.lookup = graph_of(self.commits)
        self.effects, self.unbuildable = effects, {sha(name) for name in unbuildable}

    def between(self, good, bad):
        return commits_between(self.lookup, sha(good), sha(bad))

    def ancestors(self, commit):
        found = self.lookup(commit)
        return {commit}.union(*map(self.ancestors, found.parents if found else ()))

    def state(self, case, commit):
        """Its time, or None if it fails."""
        met = [effect for name, effect in self.effects.get(case, {}).items() if sha(name) in self.ancestors(commit)]
        return None if "breaks" in met else math.prod(met)

    def ab(self, base, head, cases, scale=1.0):
        broken = {side: "the set-up failed" for side, at in (("base", base), ("head", head)) if at in self.unbuildable}
        judged = [self._judge(case, self.state(case, base), self.state(case, head), scale) for case in cases]
        return AbResult(base=base, head=head, unbuildable=broken, cases=[] if broken else judged)

    def measure(self, wanted):
        """What a worker answers, who takes one reading where only the identity is asked for."""
        result = self.ab(wanted.base, wanted.commit, wanted.cases)
        for case in result.cases if self.recompiled is not None else ():
            case.base_code_id, case.head_code_id = (
                str([name for name in self.recompiled if sha(name) in self.ancestors(commit)])
                for commit in (wanted.base, wanted.commit)
            )
            if wanted.method == "identity":
                case.verdict, case.low, case.high = "inconclusive", None, None
        return result

    def _judge(self, case, before, after, scale):
        outcomes = {"base_outcome": "passed" if before else "failed", "head_outcome": "passed" if after else "failed"}
        if not (before and after):
            return AbCase(id=case, verdict="broke" if before else "fixed" if after else "still_failing", **outcomes)
        change = after / before - 1
        verdict = "regressed" if change > 0.004 else "improved" if change < -0.004 else "unchanged"
        times = {"base": before * scale, "value": after * scale, "change": change, "metric": "latency_ms"}
        return AbCase(id=case, verdict=verdict, low=change - 0.003, high=change + 0.003, **times, **outcomes)
