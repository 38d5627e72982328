"""Turns each declared workload into the pytest items of the suite that is running, and runs them."""

import functools
import inspect
import platform
from collections.abc import Callable, Iterator
from typing import Any

import pytest
import torch

from nightbench_runners.measured.accuracy import check
from nightbench_runners.measured.bench import Bench, Metrics, start_tracer
from nightbench_runners.measured.calls import build, choose_device
from nightbench_runners.measured.identity import BENCH_PREFIX, CHECK_PREFIX, check_id, is_workload, labels
from nightbench_runners.measured.plan import Plan
from nightbench_runners.measured.repeats import WrongOutputError
from nightbench_runners.measured.supervision import Supervision
from nightbench_runners.measured.workload import DECLARATION, Declaration, Workload

TIMES = ("_device_busy_ms", "_latency_ms")


class WorkloadCases:
    def __init__(self, plan: Plan, supervision: Supervision | None) -> None:
        self._plan = plan
        self._supervision = supervision
        self._device = choose_device(plan.accelerated)
        self._tracer = start_tracer(plan, self._device)
        self._bench: Bench | None = None
        if supervision:
            supervision.journal.write("environment", environment=_framework(self._device))

    def collect(self, collector: pytest.Module | pytest.Class, name: str) -> object:
        factory = getattr(collector.obj, name)
        item_name = (BENCH_PREFIX if self._plan.benchmarks else CHECK_PREFIX) + name
        if not isinstance(collector, pytest.Module):
            raise collector.CollectError(f"the workload {name} must be declared outside any class")
        taken = getattr(collector.obj, item_name, None)
        if taken is not None and getattr(taken, "__wrapped__", None) is not factory:
            raise collector.CollectError(f"the workload {name} needs the name {item_name}, which is taken")

        @functools.wraps(factory)
        def function(**arguments: object) -> object:
            return factory(**arguments)

        vars(function)["__test__"] = True
        for mark in self._parameters(getattr(factory, DECLARATION)):
            mark(function)
        setattr(collector.obj, item_name, function)
        return collector.ihook.pytest_pycollect_makeitem(collector=collector, name=item_name, obj=function)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        item = pyfuncitem
        if not is_workload(item):
            return None
        item.user_properties += labels(item, self._plan.tier).items()
        if self._device.type == "cuda":
            # Where a tensor lies moves its time a little, so that must not depend on the cases before.
            torch.cuda.empty_cache()
        if self._plan.benchmarks and self._bench is None:
            self._bench = Bench(self._plan, self._device, self._tracer)
        names = inspect.signature(item.function).parameters
        arguments = {name: value for name, value in item.funcargs.items() if name in names}
        make = functools.partial(build, item.function, arguments, check_id(item), self._device)
        workload = make()
        if module := _module_of(workload.subject):
            item.user_properties.append(("op_module", module))
        if self._bench:
            self._time(self._bench, item, workload, make)
        else:
            self._check(item, workload)
        return True

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._plan.benchmarks:
            return
        terminalreporter.section("median times")
        for report in terminalreporter.getreports("passed"):
            times: dict[str, str] = {}
            for name, value in report.user_properties:
                if name.endswith(TIMES):
                    times.setdefault(name.removesuffix(TIMES[0]).removesuffix(TIMES[1]), f"{value:.4g} ms")
            terminalreporter.line("  ".join([report.nodeid, *(" ".join(pair) for pair in times.items())]))

    def _parameters(self, declared: Declaration) -> Iterator[pytest.MarkDecorator]:
        on_cpu = self._device.type == "cpu" and declared.cpu_shapes is not None
        shapes = declared.cpu_shapes if on_cpu else declared.shapes
        for name, values in (("shape", shapes), ("dtype", declared.dtypes)):
            if values is not None:
                yield pytest.mark.parametrize(name, values, ids=_parameter_id)

    def _check(self, item: pytest.Function, workload: Workload) -> None:
        accuracy = check(workload, self._device)
        if accuracy.max_abs_err is not None:
            item.user_properties.append(("max_abs_err", float(f"{accuracy.max_abs_err:.3g}")))
        if accuracy.complaint:
            pytest.fail(accuracy.complaint, pytrace=False)

    def _time(self, bench: Bench, item: pytest.Function, workload: Workload, make: Callable[[], Workload]) -> None:
        def record(metrics: Metrics) -> None:
            item.user_properties += metrics.items()

        def entering(rival: str | None) -> None:
            if self._supervision:
                self._supervision.entering_rival(item, rival)

        item.user_properties.append(("check", check_id(item)))
        try:
            bench.run(workload, record, entering, make)
        except WrongOutputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if self._supervision and self._tracer.obstacle:
            warning = f"The machine code of kernels was not recorded: {self._tracer.obstacle}."
            self._supervision.journal.write("warning", text=warning)
        if self._supervision and bench.contended():
            self._supervision.journal.write("contended")


def _parameter_id(value: Any) -> str | None:
    if isinstance(value, torch.dtype):
        return str(value).removeprefix("torch.")
    return "x".join(map(str, value)) if isinstance(value, tuple) else None


def _module_of(subject: Callable[..., object]) -> str | None:
    """The module that the subject lives in, by which commits are matched to the case."""
    while isinstance(subject, functools.partial):
        subject = subject.func
    return getattr(subject, "__module__", None)


def _framework(device: torch.device) -> dict[str, str | int]:
    facts: dict[str, str | int | None] = {"torch": str(torch.__version__), "python": platform.python_version()}
    if device.type == "cpu":
        facts["cpu_threads"] = torch.get_num_threads()
    else:
        facts |= {"cuda_runtime": torch.version.cuda, "hip_runtime": torch.version.hip}
    return {name: value for name, value in facts.items() if value is not None}
