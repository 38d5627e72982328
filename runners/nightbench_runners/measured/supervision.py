"""The pytest side of isolation: it writes what happens to the journal, so the runner can carry on after a fault."""

import faulthandler
import os
import sys
from collections.abc import Generator, Iterable
from pathlib import Path

import pytest

from nightbench_runners.measured.identity import case_id, check_id, is_workload, labels
from nightbench_runners.measured.journal import Journal
from nightbench_runners.measured.plan import Plan

DUMP_AT = 0.9
"""A case's stacks go to the log at this share of its time limit, before the runner kills it."""
EXIT_DEVICE_FAULT = 70
STDERR = 2


class Supervision:
    def __init__(self, config: pytest.Config, plan: Plan, journal: Path) -> None:
        self.journal = Journal(journal)
        self._plan = plan
        self._root = config.rootpath
        self._finished = set(plan.finished)
        self._labels: dict[str, dict[str, str]] = {}
        self._reports: list[pytest.TestReport] = []
        self._log = os.dup(STDERR)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if not isinstance(collector, pytest.File):
            return None
        if case_id(collector.nodeid) in self._finished:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        self.journal.write("collecting", id=case_id(collector.nodeid))
        return None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            lines = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
            message = (lines or report.longreprtext.splitlines() or [""])[-1]
            self.journal.write("uncollected", id=case_id(report.nodeid), message=message, details=report.longreprtext)
        elif report.skipped:
            self.journal.write("module_skipped", id=case_id(report.nodeid), message=_skip_reason(report))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        # Beside workloads, an ordinary test is a correctness test; elsewhere it is whatever its suite is.
        declaring = {item.path for item in items if is_workload(item)} if self._plan.benchmarks else set()
        kept: list[pytest.Item] = []
        dropped: list[pytest.Item] = []
        for item in items:
            case = case_id(item.nodeid)
            self._labels[case] = labels(item, self._plan.tier)
            wanted = (
                (is_workload(item) or item.path not in declaring)
                and case not in self._finished
                and self._plan.selection.wants(case, self._labels[case]["tier"])
                and self._plan.selection.owns(check_id(item))
            )
            (kept if wanted else dropped).append(item)
        items[:] = kept
        config.hook.pytest_deselected(items=dropped)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.journal.write("collected", ids=[case_id(item.nodeid) for item in session.items])

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        case = case_id(item.nodeid)
        self.journal.write("start", id=case, properties=self._labels.get(case, {}))
        if self._plan.case_timeout:
            faulthandler.dump_traceback_later(self._plan.case_timeout * DUMP_AT, file=self._log)
        try:
            return (yield)
        finally:
            faulthandler.cancel_dump_traceback_later()

    def entering_rival(self, item: pytest.Item, rival: str | None) -> None:
        """Saves the readings so far, in case the rival ends the process. None means that the rival has finished."""
        if rival is None and (fault := _device_fault()):
            self._abandon(fault)
        self.journal.write("rival", name=rival, properties=_plain(item.user_properties))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        reports, self._reports = self._reports, []
        if not reports:
            return
        # A plugin that retries reports a failed attempt as "rerun".
        failures = [report for report in reports if report.outcome not in ("passed", "skipped")]
        # A skipped subtest has a `context`, and does not make its test skipped.
        skips = [report for report in reports if report.skipped and not hasattr(report, "context")]
        details = "\n\n".join(_details(report) for report in failures)
        if fault := _device_fault():
            self._abandon(fault, details)
        case = case_id(nodeid)
        self.journal.write(
            "result",
            id=case,
            outcome="failed" if failures else "skipped" if skips else "passed",
            seconds=round(sum(report.duration for report in reports), 4),
            message="\n".join(map(_failure_message, failures) if failures else map(_skip_reason, skips)),
            details=details,
            properties=self._labels.get(case, {}) | _plain(reports[-1].user_properties),
        )

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self.journal.write("finish", status=int(exitstatus), foreign=self._foreign_module())

    def _abandon(self, fault: str, details: str = "") -> None:
        """Records a device fault and exits, since every later call in this process would fail too."""
        self.journal.write("device_fault", message=fault, details=details)
        os._exit(EXIT_DEVICE_FAULT)

    def _foreign_module(self) -> str | None:
        """A file that was imported from another revision's checkout, as after `pip install -e` into a shared Python."""
        folders = tuple(folder + os.sep for folder in self._plan.foreign)
        own = (f"{Path(os.__file__).parent}{os.sep}", f"{self._root}{os.sep}")
        for name, module in list(sys.modules.items()) if folders else ():
            file = getattr(module, "__dict__", {}).get("__file__")
            if not isinstance(file, str) or not file.startswith(folders) or file.startswith(own):
                continue
            # A virtual environment, with the runner in it, often lies inside the developer's checkout.
            if f"-packages{os.sep}" not in file and not name.startswith("nightbench"):
                return file
        return None


def _device_fault() -> str | None:
    """The error that the device's context is stuck with. It imports nothing, since most suites have no torch."""
    cuda = sys.modules.get("torch.cuda")
    if cuda is None or not cuda.is_initialized():
        return None
    try:
        cuda.synchronize()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0]
    return None


def _plain(properties: Iterable[tuple[str, object]]) -> dict[str, object]:
    """A property's value in a form that JUnit can hold, since `record_property` takes any object."""
    return {str(name): value if type(value) in (int, float) else str(value) for name, value in properties}


def _failure_message(report: pytest.TestReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message) if crash else report.longreprtext


def _details(report: pytest.TestReport) -> str:
    return "\n".join([report.longreprtext, *(f"--- {title} ---\n{text}" for title, text in report.sections)])


def _skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}".removesuffix(": ")
    return report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else ""
