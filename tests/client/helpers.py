"""Small snapshots, CI variables, and the `nightbench` command run within the test's own process."""

import gc
import json
import os
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest

from nightbench import cli
from nightbench_schemas.meta import Meta
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.write import write_snapshot
from tests.support.nights import sha

STEADY = {f"op{number}": 0.1 + number / 10 for number in range(12)}
"""Milliseconds by op: enough cases that one or two changing is no shift of the whole run."""


def case_id(op):
    return f"bench_ops::test_{op}[fp16]"


def meta_of_night(number, **meta):
    """The commit and date of the `number`th night, as arguments for `write_run`."""
    return {"commit": sha(number), "date": datetime(2026, 2, 1, tzinfo=UTC) + timedelta(days=number), **meta}


def write_run(folder, times=None, *, failing=(), experimental=(), commits=(), **meta):
    """A snapshot with a test and a benchmark for each op. `times` changes the subject's; the rival's stay."""
    builder = SnapshotBuilder()
    for op, steady in STEADY.items():
        properties = {"op": op, "tier": "experimental" if op in experimental else "nightly"}
        outcome, message = ("failed", f"{op} is wrong") if op in failing else ("passed", "")
        builder.add(f"test_ops::test_{op}", "test", outcome, message=message, properties=properties)
        readings = {"ours_latency_ms": (times or {}).get(op, steady), "torch_latency_ms": steady * 2}
        builder.add(case_id(op), "benchmark", "passed", properties=properties | readings)
    meta = {"subject": "ours", "environment": {"gpu": "Test GPU"}} | meta
    write_snapshot(builder.build(Meta(**meta), commits), folder)
    return folder


def pull_request_variables(folder, number, head, base, *, merge="e" * 40, branch="feature"):
    """The variables of a `pull_request` workflow; its event is written into `folder`."""
    pull = {"number": number, "head": {"sha": head, "ref": branch}, "base": {"sha": base, "ref": "main"}}
    return github_variables(folder, f"refs/pull/{number}/merge", merge, {"pull_request": pull})


def workflow_run_variables(folder, head, source="stranger/kernels", branch="main"):
    """The variables of a workflow that follows a fork's `pull_request` workflow. They name no pull request."""
    run = {"event": "pull_request", "head_sha": head, "head_branch": branch, "pull_requests": []}
    run |= {"head_repository": {"full_name": source}, "repository": {"full_name": "acme/kernels"}}
    run |= {"html_url": "https://github.example/acme/kernels/actions/runs/41"}
    return github_variables(folder, "refs/heads/main", "d" * 40, {"workflow_run": run})


def github_variables(folder, ref, commit, event=None):
    (folder / "event.json").write_text(json.dumps(event or {}))
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_REF": ref,
        "GITHUB_SHA": commit,
        "GITHUB_REPOSITORY": "acme/kernels",
        "GITHUB_SERVER_URL": "https://github.example",
        "GITHUB_RUN_ID": "42",
    }


def isolate(monkeypatch, folder):
    """Hides the CI job and the checkout that the tests themselves run in."""
    for name in list(os.environ):
        if name.startswith(
            ("GITHUB_", "ACTIONS_", "GITLAB_", "CI_", "BUILDKITE", "NIGHTBENCH_", "COLUMNS", "FORCE_COLOR")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(folder.parent))
    monkeypatch.setenv("NIGHTBENCH_RETRIES", "0")
    monkeypatch.chdir(folder)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def command_runner(capsys):
    def nightbench(*arguments, status=0, env=None, cwd=None):
        capsys.readouterr()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["nightbench", *map(str, arguments)])
            for name, value in (env or {}).items():
                patch.setenv(name, str(value))
            patch.chdir(cwd or ".")
            patch.setattr(gc, "freeze", lambda: None)
            try:
                cli.main()
                code = 0
            except SystemExit as end:
                code = end.code
        outcome = Outcome(code, *capsys.readouterr())
        assert outcome.status == status, outcome.out + outcome.err
        return outcome

    return nightbench
