"""A made-up kernel library whose nights can be scripted."""

from datetime import UTC, datetime, timedelta

import numpy as np

from nightbench_schemas.decisions import Decisions
from nightbench_schemas.meta import Commit, Meta
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_verdicts.fold import judge
from nightbench_verdicts.state import State
from tests.support.nights import sha

OPS = ("gemm", "softmax", "rms_norm", "attention", "conv", "scan", "rope", "topk")
MISMATCH = "AssertionError: Tensor-likes are not close!"


def commit(name, *paths, parents=(), subject=""):
    return Commit(sha=sha(name), parents=[sha(parent) for parent in parents], paths=list(paths), subject=subject)


def bench_id(index):
    op = OPS[index % len(OPS)]
    return f"benchmarks.bench_{op}::test_{op}[{index}]"


def check_id(index):
    op = OPS[index % len(OPS)]
    return f"tests.test_{op}::test_{op}[{index}]"


def snapshot_of(cases, number=1, **meta):
    """From {id: keywords of `SnapshotBuilder.add`}. A case is a passing benchmark unless they say otherwise."""
    builder = SnapshotBuilder()
    for id, case in cases.items():
        builder.add(id, **{"kind": "benchmark", "outcome": "passed"} | case)
    date = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)
    return builder.build(Meta(**{"commit": sha(number), "date": date} | meta))


class Lab:
    """Benchmarks and tests are numbered from 0. Where a factor is asked for, give one for all or {number: factor}."""

    def __init__(self, size=16, *, runs=6, noise=0.004, rivals=True, tests=0, metric="device_busy_ms", seed=0, **given):
        self.random = np.random.default_rng(seed)
        self.times = np.geomspace(0.002, 2, size)
        self.noise, self.rivals, self.tests, self.metric = noise, rivals, tests, metric
        self.settings, self.decisions = given.pop("settings", VerdictSettings()), given.pop("decisions", Decisions())
        self.defaults = given
        self.state, self.snapshots, self.reports = State(), [], []
        self.nights(runs)

    def cases(self, slow=1, rivals=1, properties=None, edit=None, without=()):
        """`properties` are added to every benchmark; `edit` is {id: keywords}, whose properties are merged."""
        cases = {}
        size = len(self.times)
        ours, theirs = (self.times * np.exp(self.noise * self.random.normal(size=size)) for _ in range(2))
        for index in range(size):
            time = float(ours[index] * _factor(slow, index))
            values = {"op": OPS[index % len(OPS)], f"ours_{self.metric}": time}
            if self.rivals:
                rival = float(1.25 * theirs[index] * _factor(rivals, index))
                values |= {f"torch_{self.metric}": rival, "torch_ratio": rival / time}
            cases[bench_id(index)] = {"properties": values | (properties or {})}
        for index in range(self.tests):
            cases[check_id(index)] = {"kind": "test", "properties": {"op": OPS[index % len(OPS)]}}
        for id, change in (edit or {}).items():
            old = cases.get(id, {})
            merged = old.get("properties", {}) | change.get("properties", {})
            cases[id] = (
                old | change | {"properties": {key: value for key, value in merged.items() if value is not None}}
            )
        return {id: case for id, case in cases.items() if id not in without}

    def snapshot(self, cases=None, **options):
        options = self.defaults | options
        own = {
            name: options.pop(name) for name in ("slow", "rivals", "properties", "edit", "without") if name in options
        }
        return snapshot_of(self.cases(**own) if cases is None else cases, len(self.snapshots) + 1, **options)

    def add(self, snapshot, commits=None, restart=False):
        commits = [commit(len(self.snapshots) + 1)] if commits is None else commits
        self.state, report = judge(self.state, snapshot, commits, self.settings, self.decisions, restart=restart)
        self.snapshots.append(snapshot)
        self.reports.append(report)
        return report

    def night(self, cases=None, *, commits=None, restart=False, **options):
        return self.add(self.snapshot(cases, **options), commits, restart)

    def nights(self, count, **options):
        return [self.night(**options) for _ in range(count)]


def _factor(factors, index):
    return factors.get(index, 1) if isinstance(factors, dict) else factors


def failing(message=MISMATCH, **more):
    return {"outcome": "failed", "message": message, **more}


def case(report, id):
    id = bench_id(id) if isinstance(id, int) else id
    return next(case for case in report.cases if case.id == id)


def named(report):
    """Every case that is not `unchanged`."""
    return {case.id: case.verdict for case in report.cases if case.verdict != "unchanged"}


def having(report, verdict):
    return {case.id for case in report.cases if case.verdict == verdict}


def findings(report, kind):
    return [finding for finding in report.findings if finding.kind == kind]
