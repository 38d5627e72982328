"""Carries out an order: a checkout, then `nightbench run` or `nightbench ab` in a child process."""

import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from nightbench import git
from nightbench_runners.ab.compare import Request
from nightbench_runners.errors import RefusedError, RunError, SetupError
from nightbench_runners.measured.plan import Selection
from nightbench_runners.project.config import FILE_NAME
from nightbench_runners.project.process import ChildExit, Launch, run_child
from nightbench_runners.worker.devices import NIGHTBENCH, Slot
from nightbench_runners.worker.errors import JobError, MachineError
from nightbench_runners.worker.lab_process import LabProcess
from nightbench_runners.worker.lease import Lease
from nightbench_runners.worker.mirror import Mirror
from nightbench_schemas.ab import AbResult
from nightbench_schemas.leases import AB_FILE, AbRecord, Revisions
from nightbench_schemas.meta import RunFields
from nightbench_schemas.units import short_hash

# The runner reports these as it does a mistake in the configuration, and they are the machine's.
_MACHINE_SIGNS = ("No space left on device", "Cannot allocate memory", "there is no device", "Input/output error")
_SHOWN_LINES = 20


@dataclass(frozen=True)
class JobOutput:
    """A snapshot to store, or an investigation's A/B."""

    snapshot: Path | None = None
    result: AbResult | None = None


@dataclass(frozen=True)
class Execution:
    lease: Lease
    mirror: Mirror | None
    """None for the built-in suites."""
    slot: Slot
    testbed: str
    variables: dict[str, str]
    lab_process: LabProcess | None = None
    """For a step of an investigation."""

    def execute(self) -> JobOutput:
        lease, order = self.lease, self.lease.order
        (lease.folder / "tmp").mkdir(parents=True)
        if self.mirror is None:
            return self._run(lease.folder / "tmp")
        revisions = self._revisions(self.mirror)
        if self.lab_process:
            return JobOutput(result=self._investigate(self.lab_process, self.mirror, revisions))
        repo = self.mirror.check_out(revisions.commit, lease.folder / "checkout", lease.log, lease.revoked.is_set)
        # Without it the runner would fall back on its built-in suites, and they would enter the project's history.
        if not (repo / FILE_NAME).is_file():
            raise JobError(
                f"Commit {short_hash(revisions.commit, long=True)} has no {Path(self.mirror.source.folder, FILE_NAME)}."
            )
        return self._run(repo) if order.kind == "run" else self._judge_pull_request(repo, revisions)

    def _revisions(self, mirror: Mirror) -> Revisions:
        lease, order = self.lease, self.lease.order
        found = mirror.find(order, lease.log, lease.revoked.is_set)
        if (found.commit, found.base) == (order.commit, order.base) or (pinned := lease.pin(found)) == found:
            return found
        return mirror.find(order.model_copy(update=dict(pinned)), lease.log, lease.revoked.is_set)

    def _run(self, repo: Path) -> JobOutput:
        order, out = self.lease.order, self.lease.out
        share = [f"--shard={order.shard}/{order.shards}"] if order.shards > 1 else []
        ending = self._runner("run", repo, f"--out={out}", *share)
        # What was measured before the time limit is stored, and says itself that it is cut short.
        if ending.status != 0 and not (ending.status is None and any(out.glob("*_results.xml"))):
            raise self._failure(ending)
        return JobOutput(snapshot=out)

    def _judge_pull_request(self, repo: Path, revisions: Revisions) -> JobOutput:
        sides = self.lease.folder / "sides"
        result = self._compare(repo, revisions, f"--out={sides}")
        if cause := result.unbuildable.get("head"):
            raise JobError(f"Commit {short_hash(result.head, long=True)} does not build: {cause}")
        if result.unbuildable:
            # The pull request may be the repair. It is then judged against the branch's history, as an upload is.
            return self._run(repo)
        base_files = {
            file.name: file.read_text(encoding="utf-8")
            for file in sorted([*(sides / "base").glob("*.xml"), sides / "base" / "meta.json"])
        }
        record = AbRecord(result=result, base_files=base_files)
        (sides / "head" / AB_FILE).write_text(record.model_dump_json(), encoding="utf-8")
        return JobOutput(snapshot=sides / "head")

    def _investigate(self, lab_process: LabProcess, mirror: Mirror, revisions: Revisions) -> AbResult:
        lease, order = self.lease, self.lease.order
        base, repo = revisions.base or revisions.commit, lab_process.checkout / mirror.source.folder
        if not (repo.is_dir() and all(git.resolve(repo, sha) for sha in (base, revisions.commit))):
            lab_process.close()
            lab_process.folder.mkdir(parents=True)
            mirror.check_out(revisions.commit, lab_process.checkout, lease.log, lease.revoked.is_set)
        if not repo.is_dir():
            return AbResult(base=base, head=revisions.commit, unbuildable={"head": "It lacks the project's folder."})
        request = Request(
            repo,
            base,
            revisions.commit,
            suites=order.suites,
            selection=Selection(order.cases or None),
            device=self.slot.device,
            fields=RunFields(testbed=self.testbed),
            most_rounds=order.rounds,
            min_change=order.min_change or Request.min_change,
            identify=order.method == "identity",
            partial=True,
        )
        ending = lab_process.compare(
            request,
            self._variables(lab_process.folder),
            log=lease.log,
            progress=lease.progress,
            result=lease.folder / "ab.json",
            overdue=lambda: lease.revoked.is_set() or lease.seconds > order.timeout_seconds,
        )
        return self._result(ending)

    def _compare(self, repo: Path, revisions: Revisions, *options: str) -> AbResult:
        order, folder = self.lease.order, self.lease.folder
        arguments = [*options, f"--json={folder / 'ab.json'}", f"--rounds={order.rounds}"]
        if order.min_change_rules:
            settings = {"verdicts": {"rules": [rule.model_dump() for rule in order.min_change_rules]}}
            (folder / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
            arguments.append(f"--settings={folder / 'settings.json'}")
        base = revisions.base or revisions.commit
        return self._result(self._runner("ab", repo, *arguments, "--", base, revisions.commit))

    def _result(self, ending: ChildExit) -> AbResult:
        order, folder = self.lease.order, self.lease.folder
        if ending.status not in (0, SetupError.status):
            raise self._failure(ending)
        try:
            result = AbResult.model_validate_json((folder / "ab.json").read_bytes())
        except (OSError, ValidationError):
            raise self._failure(ending) from None
        if signs := [cause for cause in result.unbuildable.values() if _blames_machine(cause)]:
            raise MachineError(f"The build failed: {signs[0]}")
        if result.disturbed and order.kind != "pull_request":
            raise MachineError(f"The A/B was disturbed: {result.disturbed[0]}")
        return result

    def _runner(self, command: str, repo: Path, *arguments: str) -> ChildExit:
        lease, order = self.lease, self.lease.order
        shared = [f"--repo={repo}", f"--device={self.slot.device}", f"--testbed={self.testbed}"]
        shared += [f"--progress={lease.progress}", "--progress-stages", *(f"--suite={suite}" for suite in order.suites)]
        launch = Launch([*NIGHTBENCH, command, *shared, *arguments], lease.folder, self._variables(lease.folder))
        return run_child(launch, lease.log, order.timeout_seconds - lease.seconds, lease.revoked.is_set)

    def _variables(self, folder: Path) -> dict[str, str]:
        # What the job leaves in its temporary folder goes with it, and git finds no repository around the worker's.
        own = {"TMPDIR": str(folder / "tmp"), "GIT_CEILING_DIRECTORIES": str(folder), "PYTHONUNBUFFERED": "1"}
        return self.variables | own

    def _failure(self, ending: ChildExit) -> JobError:
        _, found, said = f"\n{ending.output}".rpartition("\nerror: ")
        said = said if found else "\n".join(said.strip().splitlines()[-_SHOWN_LINES:])
        if ending.status is None:
            return JobError(f"The job was stopped at its time limit of {self.lease.order.timeout_seconds / 3600:g} h.")
        if ending.status == RefusedError.status:
            return MachineError(f"The machine was not fit: {said}")
        if ending.status in (RunError.status, SetupError.status):
            what = "The commit does not build" if ending.status == SetupError.status else "The suites cannot be run"
            return (MachineError if _blames_machine(said) else JobError)(f"{what}: {said}")
        return MachineError(f"The runner {ending.describe(0)}.\n{said}".strip())


def _blames_machine(text: str) -> bool:
    return any(sign in text for sign in _MACHINE_SIGNS)
