"""Listens to CUPTI in the process that is timed, to learn the machine code of its kernels."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from nightbench_runners.measured import cupti
from nightbench_runners.measured.cubin import code_hashes
from nightbench_runners.measured.cupti import Cupti, CuptiError
from nightbench_runners.measured.functions import FunctionTable, Key

LAUNCHES_AFTER_LOAD = 4
"""A kernel is loaded for a launch, and an autotuner makes the next one within so many."""


class Tracer:
    """A process can have one. It must exist before the kernels are loaded, which is at their first launch."""

    def __init__(self) -> None:
        self.cupti: Cupti | None = None
        """None while it is not listening."""
        self.obstacle = ""
        """Why it is not listening, or has failed to name a kernel's code."""
        self.hashing_ms = 0.0
        """How long it has held up the loading of modules."""
        self._table = FunctionTable()
        self._watching = self._capturing = self._hearing = False
        self._awaited_launches = 0

    def start(self) -> None:
        if torch.version.hip:
            self.obstacle = "ROCm does not hand it over"
            return
        try:
            library = Cupti()
            library.subscribe(self._hear)
        except CuptiError as error:
            self.obstacle = str(error)
            return
        # The library outlives `stop`, since CUPTI may still hold its callbacks.
        self.cupti = self._library = library
        library.enable(cupti.RESOURCE, [cupti.MODULE_LOADED])
        library.enable(cupti.DRIVER_API, [cupti.GET_FUNCTION, *cupti.BEGIN_CAPTURE, *cupti.END_CAPTURE])
        self._yield_to_profiler()

    def stop(self, reason: str) -> None:
        if self.cupti:
            self.cupti.unsubscribe()
            self.cupti, self.obstacle = None, reason

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Notes the launches of one call. That slows them, so it is never on while calls are timed."""
        self._table.start_call()
        self._watching = True
        self._switch()
        try:
            yield
        finally:
            self._watching, self._awaited_launches = False, 0
            self._switch()

    def code(self, key: Key) -> str | None:
        code = self._table.code(key) if self.cupti else None
        if self.cupti and code is None:
            self.obstacle = "some were loaded before the first workload was collected, or share a name with others"
        return code

    def local_bytes(self, key: Key) -> int | None:
        sizes = [cupti.local_bytes(function) for function in self._table.functions(key)] if self.cupti else []
        return max((size for size in sizes if size is not None), default=None)

    def _yield_to_profiler(self) -> None:
        """While we listen, torch's profiler records nothing. So whoever starts it, an autotuner perhaps, gets CUPTI."""
        profile: Any = torch.autograd.profiler.profile
        prepare = profile._prepare_trace

        def stop_and_prepare(*arguments: object, **options: object) -> object:
            self.stop("the suite uses torch's profiler, and CUPTI takes one listener")
            return prepare(*arguments, **options)

        profile._prepare_trace = stop_and_prepare

    def _switch(self) -> None:
        wanted = self._watching or self._capturing or self._awaited_launches > 0
        if self.cupti and wanted != self._hearing:
            self._hearing = wanted
            self.cupti.enable(cupti.DRIVER_API, cupti.LAUNCH + cupti.LAUNCH_EX, on=wanted)

    def _hear(self, domain: int, event: int, data: int) -> None:
        if domain == cupti.RESOURCE:
            module = cupti.ResourceData.from_address(data).module.contents
            start = time.perf_counter()
            ambiguous = self._table.loaded(code_hashes(ctypes.string_at(module.cubin, module.size)))
            self.hashing_ms += (time.perf_counter() - start) * 1000
            if ambiguous:
                # Unless the function is looked up, only a launch can tell which one has the new code.
                self._awaited_launches = LAUNCHES_AFTER_LOAD
        elif (call := cupti.CallbackData.from_address(data)).site == cupti.API_EXIT:
            self._after_call(event, call)
        self._switch()

    def _after_call(self, event: int, call: cupti.CallbackData) -> None:
        if event in cupti.END_CAPTURE:
            self._capturing = False
        elif call.result[0] != 0:
            return
        elif event in cupti.BEGIN_CAPTURE:
            self._table.start_call()
            self._capturing = True
        elif event == cupti.GET_FUNCTION:
            found = cupti.GetFunctionParameters.from_address(call.parameters)
            self._table.looked_up(found.function[0], found.name.decode(errors="replace"))
            self._awaited_launches = 0
        elif call.symbol:
            function, grid, block = cupti.read_launch(call.parameters, extended=event in cupti.LAUNCH_EX)
            self._table.launched(function, (call.symbol.decode(errors="replace"), grid, block))
            self._awaited_launches -= 1
