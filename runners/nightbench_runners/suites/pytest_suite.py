"""Runs a pytest suite so that a fault costs one case: a new process takes up what the dead one left."""

import time
from dataclasses import replace

from nightbench_runners.measured.journal import Entry, Journal
from nightbench_runners.measured.plan import DEFAULT_SUBJECT, Plan, Selection
from nightbench_runners.project.process import ChildExit
from nightbench_runners.results import Properties, Result
from nightbench_runners.suites.task import Task

PLUGIN = "nightbench_runners.measured.plugin"
OPTIONS = ("-p", PLUGIN, "--continue-on-collection-errors", "--capture=tee-sys", "--color=no", "--maxfail=0")
"""Output reaches the log as it is printed, where it outlives a crash and compiler reports can be read from it."""
SHORTEST_IMPORT_LIMIT_S = 120
"""Importing torch on a busy machine takes longer than a short `case_timeout`."""
EXIT_LIMIT_S = 30
NOTHING_COLLECTED = 5


def run_pytest(task: Task) -> None:
    deadline = time.monotonic() + task.suite.timeout
    finished: list[str] = []
    while True:
        process = _Process(task, finished)
        ending = process.run(deadline - time.monotonic())
        if ending.status is None and time.monotonic() >= deadline and process.status is None:
            task.results.lost(f"The suite {task.name} {ending.describe(task.suite.timeout)}.")
            return
        if not process.settle(ending):
            return


class _Process:
    """Follows one pytest process through its journal."""

    def __init__(self, task: Task, finished: list[str]) -> None:
        self._task = task
        self._finished = finished
        self._finished_before = len(finished)
        self._folder = task.new_folder()
        self._journal = Journal(self._folder / "journal")
        self._remaining: set[str] | None = None
        self._current: str | None = None
        """The case that is running, or before `_remaining` is known, the module that is being imported."""
        self._properties: Properties = {}
        self._rival: str | None = None
        self._device_fault: Entry | None = None
        self._since = time.monotonic()
        self.status: int | None = None
        """pytest's own exit status, once its session has ended in order."""

    def run(self, timeout: float) -> ChildExit:
        task, config = self._task, self._task.workspace.config
        (self._folder / "journal").touch()
        plan = Plan(
            journal=str(self._folder / "journal"),
            benchmarks=task.kind == "benchmark",
            selection=task.scope.selection,
            finished=self._finished,
            tier=task.suite.tier,
            subject=config.subject or DEFAULT_SUBJECT,
            rivals=task.scope.rivals,
            machine_code=task.suite.machine_code,
            accelerated=task.card.device is not None,
            probe=config.probe,
            case_timeout=task.suite.case_timeout,
            foreign=[str(folder) for folder in task.scope.foreign],
        )
        plan.write(self._folder / "plan.json")
        command = [task.workspace.python, "-m", "pytest", *(task.suite.pytest or ()), *OPTIONS]
        launch = task.launch([*command, f"--nightbench-plan={self._folder / 'plan.json'}"])
        try:
            return task.workspace.run_pytest(launch, task.log, timeout, self._overdue)
        finally:
            self._follow()

    def settle(self, ending: ChildExit) -> bool:
        """Accounts for the way that the process ended, and says whether another should follow."""
        task = self._task
        if self.status is None and self._current is not None:
            self._record_fault(self._current, ending)
            return self._remaining is None or bool(self._remaining)
        if self._remaining is None:
            task.record_no_results(f"pytest {ending.describe(self._limit())}", ending.output)
        elif self.status is None and self._remaining and len(self._finished) > self._finished_before:
            return True
        elif self._remaining:
            cause = f"pytest {ending.describe(self._limit())}{task.likely_cause(ending.output)}"
            task.results.lost(f"The suite {task.name} ended early: {cause}.")
        elif not self._finished and (self.status != NOTHING_COLLECTED or task.scope.selection == Selection()):
            cause = "pytest found no case" if self.status == NOTHING_COLLECTED else "pytest could not start"
            task.record_no_results(cause, "" if self.status == NOTHING_COLLECTED else ending.output)
        return False

    def _limit(self) -> float:
        limit = self._task.suite.case_timeout
        if self.status is not None:
            return EXIT_LIMIT_S
        return max(limit, SHORTEST_IMPORT_LIMIT_S) if self._remaining is None else limit

    def _overdue(self) -> bool:
        self._follow()
        self._task.results.on_poll()
        return time.monotonic() - self._since > self._limit()

    def _follow(self) -> None:
        for entry in self._journal.read_new():
            self._since = time.monotonic()
            self._take(entry)

    def _take(self, entry: Entry) -> None:
        results, kind = self._task.results, self._task.kind
        match entry.pop("event"):
            case "collecting":
                self._current = entry["id"]
            case "uncollected":
                self._record_uncollected(Result(kind=kind, outcome="failed", **entry))
            case "module_skipped":
                if self._reports_module(entry["id"]):
                    self._record(Result(kind=kind, outcome="skipped", **entry))
            case "collected":
                self._current, self._remaining = None, set(entry["ids"])
                results.expect(entry["ids"])
            case "environment":
                results.environment |= entry["environment"]
                results.subject = results.subject or self._task.workspace.config.subject or DEFAULT_SUBJECT
            case "start":
                self._current, self._properties, self._rival = entry["id"], entry["properties"], None
            case "rival":
                self._rival = entry["name"]
                self._properties |= entry["properties"]
            case "warning":
                results.warn(entry["text"])
            case "contended":
                results.contended.append(self._current or "")
            case "device_fault":
                self._device_fault = entry
            case "result":
                self._record(Result(kind=kind, **entry))
            case "finish":
                self.status = entry["status"]
                results.foreign = results.foreign or entry["foreign"]

    def _record_fault(self, case: str, ending: ChildExit) -> None:
        fault, message, details = ending.fault, f"The process {ending.describe(self._limit())}", ending.output
        if self._device_fault:
            fault, message = "device_fault", self._device_fault["message"]
            details = f"{self._device_fault['details']}\n{details}".strip()
        seconds = round(time.monotonic() - self._since, 3)
        failed = Result(case, self._task.kind, "failed", seconds, message, details, self._properties | {"fault": fault})
        if self._remaining is None:
            self._record_uncollected(failed)
        elif self._rival:
            properties = self._properties | {f"{self._rival}_error": message}
            self._record(replace(failed, outcome="passed", message="", details="", properties=properties))
        else:
            self._record(failed)

    def _record_uncollected(self, result: Result) -> None:
        self._task.results.uncollected[result.id] = f"{result.id}: {result.message}"
        if self._reports_module(result.id):
            self._record(result)
        else:
            self._finished.append(result.id)

    def _reports_module(self, module: str) -> bool:
        """Whether this shard reports on the module. Every shard imports it, and only one may report."""
        selection = self._task.scope.selection
        return selection.owns(module) and (selection.cases is None or module in selection.cases)

    def _record(self, result: Result) -> None:
        self._task.record(result)
        self._finished.append(result.id)
        self._current = None
        if self._remaining:
            self._remaining.discard(result.id)
