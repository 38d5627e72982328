"""Made-up projects whose truth is known: commits with their effects, and the CI jobs that measured some of them."""

import random
from dataclasses import dataclass, field
from datetime import timedelta

from nightbench_schemas.meta import Commit, Meta
from nightbench_snapshots.build import SnapshotBuilder
from tests.support.nights import FIRST_NIGHT, OPS, bench_id, check_id, sha

_MESSAGES = (
    "AssertionError: the result is wrong",
    "RuntimeError: CUDA error: an illegal memory access was encountered",
)


@dataclass(eq=False)
class Revision:
    """A commit, and how its code behaves: by leg and op, a factor on the time and the message of a failure."""

    commit: Commit
    parent: "Revision | None"
    factors: dict
    failures: dict
    pr: int | None = None
    measured: set = field(default_factory=set)
    """The legs and ops that it has results for."""

    def line(self):
        """It and its ancestors, newest first."""
        return [self, *(self.parent.line() if self.parent else ())]

    def troubles(self):
        """What is ten times slower, or fails anew, since the nearest ancestor that has a result for it on that leg.

        A case that was slow or failing there, and still is, is that ancestor's trouble.
        """
        for key in sorted(self.measured):
            if base := next((one for one in self.line()[1:] if one.pr is None and key in one.measured), None):
                if self.factors[key] > 9.99 * base.factors[key]:
                    yield key, bench_id(key[1])
                if self.failures[key] and not base.failures[key]:
                    yield key, check_id(key[1])


@dataclass
class Upload:
    revision: Revision
    snapshot: object
    fields: dict


class Project:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.seed, self.clock = seed, FIRST_NIGHT
        self.legs = ["2.10", "2.11"][: chance.choice((1, 1, 2))]
        self.depth = chance.choice((100, 100, 4))
        self.revisions, self.uploads, self.harmless, self.heads = [], [], [], {}
        # The legs need not be equally fast.
        factors = {(leg, op): chance.choice((1, 1, 1, 2)) for leg in self.legs for op in OPS}
        tip = self._commit(None, ["setup.py"], factors, dict.fromkeys(factors, ""))
        self._measure(tip)
        for pr in range(1, chance.randint(7, 10)):
            step = chance.random()
            if step < 0.3:
                self._pull_request(pr, chance.choice(tip.line()[:3]))
                continue
            if step < 0.45:
                tip = chance.choice(tip.line()[1:4] or [tip])
            tip = self._change(tip)
            if chance.random() < 0.75:
                self._measure(tip)
        if chance.random() < 0.7:
            chance.shuffle(self.uploads)

    def _pull_request(self, pr, base):
        chance, harmless = self.chance, self.chance.random() < 0.5
        heads = []
        for _ in range(chance.choice((1, 1, 2))):
            # A second head is pushed on top of the first, or forced over it.
            parent = chance.choice([base, *heads])
            if harmless:
                heads.append(self._commit(parent, ["docs/usage.md"], parent.factors, parent.failures, pr))
            else:
                heads.append(self._change(parent, pr))
        # The job of an older head can be the last to start.
        for head in chance.sample(heads, len(heads)):
            self._measure(head, pr=pr, merge_base=base.commit.sha, base_branch="main")
        self.heads[pr] = heads[-1]
        self.harmless += heads if harmless else []

    def _change(self, parent, pr=None):
        chance = self.chance
        factors, failures, op = dict(parent.factors), dict(parent.failures), chance.choice(OPS[:3])
        legs = chance.choice([self.legs, self.legs, chance.sample(self.legs, 1)])
        effect = chance.choice(["none", "break", "break", "fix", 10, 10, 1.2, 0.5, 0.1])
        slowed = chance.choice([[op]] * 4 + [OPS[:5], OPS])
        for leg in legs:
            if effect in ("break", "fix"):
                failures[leg, op] = (failures[leg, op] or chance.choice(_MESSAGES)) if effect == "break" else ""
            elif effect != "none":
                factors |= {(leg, one): factors[leg, one] * effect for one in slowed}
        return self._commit(parent, [f"kernels/{chance.choice((op, op, 'common'))}.py"], factors, failures, pr)

    def _commit(self, parent, paths, factors, failures, pr=None):
        commit = Commit(
            sha=sha((self.seed, len(self.revisions))),
            parents=[parent.commit.sha] if parent else [],
            committed_at=self._tick(),
            paths=paths,
        )
        self.revisions.append(Revision(commit, parent, factors, failures, pr))
        return self.revisions[-1]

    def _measure(self, revision, **place):
        chance = self.chance
        legs = [leg for leg in self.legs if chance.random() < 0.85] or self.legs
        for leg in chance.sample(legs, len(legs)) + chance.sample(legs, chance.random() < 0.25):
            date, shares = self._tick(), chance.choice([[OPS], [OPS], [OPS[::2], OPS[1::2]]])
            # A shard can be lost.
            for shard, ops in enumerate(shares[: 1 if chance.random() < 0.1 else 2]):
                revision.measured |= {(leg, op) for op in ops}
                name = revision.commit.sha[: chance.choice((40, 40, 40, 9))]
                part = {"run_key": date.isoformat(), "shard": shard, "shards": 2} if len(shares) > 1 else {}
                self.uploads.append(
                    Upload(revision, self._snapshot(revision, leg, ops, date), {"commit": name, **place, **part})
                )

    def _snapshot(self, revision, leg, ops, date):
        builder = SnapshotBuilder()
        for op in ops:
            message, time = revision.failures[leg, op], 0.1 * len(op)
            builder.add(check_id(op), "test", "failed" if message else "passed", message=message, properties={"op": op})
            times = {"ours_latency_ms": time * revision.factors[leg, op], "torch_latency_ms": time * 1.2}
            readings = {name: value * self.chance.gauss(1, 0.002) for name, value in times.items()}
            builder.add(bench_id(op), "benchmark", "passed", properties={"op": op, **readings})
        meta = Meta(date=date, subject="ours", environment={"gpu": "Test GPU"}, packages={"torch": leg})
        return builder.build(meta, [one.commit for one in revision.line()[: self.depth]])

    def _tick(self):
        self.clock += timedelta(hours=3)
        return self.clock
