"""NVIDIA's tracing library, called directly. The layouts and numbers are those of its headers, in CUDA 12 and 13."""

import ctypes
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path

from nightbench_runners.measured.attribution import Launch, Record

DRIVER_API, RESOURCE = 1, 3
"""Callback domains."""
MODULE_LOADED = 6
GET_FUNCTION = 23
BEGIN_CAPTURE, END_CAPTURE = (539, 540, 720, 721), (497, 498)
LAUNCH, LAUNCH_EX = (307, 442, 477, 478), (652, 653)
API_EXIT = 1

MEMCPY, MEMSET, KERNEL, PEER_MEMCPY = 1, 2, 10, 22
"""Kinds of activity record."""
COPY_NAMES = {1: "HtoD", 2: "DtoH", 3: "HtoA", 4: "AtoH", 5: "AtoA", 6: "AtoD", 7: "DtoA", 8: "DtoD", 9: "HtoH"}
KERNEL_RECORD = struct.Struct("<6xH8xQQ20x6i2i8xI8xQ")
"""Registers, start, end, grid, block, static and dynamic shared memory, correlation id, and the name's address."""
TRANSFER_RECORD = struct.Struct("<4xB11xQQ12xI8xI")
"""A copy's direction, start, end, correlation id, and the correlation id of a copy between cards."""
BUFFER_BYTES = 2**20
FLUSH_FORCED = 1
KNOWN_VERSIONS = range(19, 140000)
"""Of the interface: from CUDA 12.0, which is 19, to the last of CUDA 13, which counts from 130000."""
LOCAL_SIZE_BYTES = 3

Callback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_uint32, c_void_p)
BufferRequested = ctypes.CFUNCTYPE(None, POINTER(c_void_p), POINTER(c_size_t), POINTER(c_size_t))
BufferCompleted = ctypes.CFUNCTYPE(None, c_void_p, c_uint32, c_void_p, c_size_t, c_size_t)


class CuptiError(RuntimeError):
    """CUPTI is absent, or refuses a call."""


class ModuleData(ctypes.Structure):
    _fields_ = [("id", c_uint32), ("size", c_size_t), ("cubin", c_void_p)]


class ResourceData(ctypes.Structure):
    _fields_ = [("context", c_void_p), ("stream", c_void_p), ("module", POINTER(ModuleData))]


class CallbackData(ctypes.Structure):
    _fields_ = [
        ("site", c_int),
        ("function", c_char_p),
        ("parameters", c_void_p),
        ("result", POINTER(c_int)),
        ("symbol", c_char_p),
    ]


class GetFunctionParameters(ctypes.Structure):
    _fields_ = [("function", POINTER(c_void_p)), ("module", c_void_p), ("name", c_char_p)]


class Cupti:
    """The copy of the library that torch has loaded. It takes one subscriber a process."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(_loaded_path())
        self._subscriber = c_void_p()
        self._buffers: dict[int, ctypes.Array[ctypes.c_uint64]] = {}
        self._records: list[Record] = []
        self._buffer_callbacks = BufferRequested(self._lend_buffer), BufferCompleted(self._read_buffer)
        version = c_uint32()
        self._call("cuptiGetVersion", byref(version))
        if version.value not in KNOWN_VERSIONS:
            raise CuptiError(f"the records of CUPTI's version {version.value} are not known")

    def subscribe(self, listener: Callable[[int, int, int], None]) -> None:
        """`listener` gets each enabled callback's domain, its id and the address of its data."""
        self._callback = Callback(lambda _, domain, event, data: listener(domain, event, data))
        self._call("cuptiSubscribe", byref(self._subscriber), self._callback, None)

    def unsubscribe(self) -> None:
        self._call("cuptiUnsubscribe", self._subscriber)

    def enable(self, domain: int, events: Iterable[int], *, on: bool = True) -> None:
        for event in events:
            # An older version refuses the ids of functions that it lacks, and those are never called.
            self._library.cuptiEnableCallback(on, self._subscriber, domain, event)

    @contextmanager
    def recording(self) -> Iterator[list[Record]]:
        """After the block, the list holds what ran on the device. The block must wait for the device."""
        kinds = (KERNEL, MEMCPY, MEMSET, PEER_MEMCPY)
        self._records = []
        self._call("cuptiActivityRegisterCallbacks", *self._buffer_callbacks)
        try:
            for kind in kinds:
                self._call("cuptiActivityEnable", kind)
            yield self._records
        finally:
            for kind in kinds:
                self._library.cuptiActivityDisable(kind)
            self._library.cuptiActivityFlushAll(FLUSH_FORCED)

    def _lend_buffer(
        self,
        address: "ctypes._Pointer[c_void_p]",
        size: "ctypes._Pointer[c_size_t]",
        most_records: "ctypes._Pointer[c_size_t]",
    ) -> None:
        buffer = (ctypes.c_uint64 * (BUFFER_BYTES // 8))()
        self._buffers[ctypes.addressof(buffer)] = buffer
        address[0], size[0], most_records[0] = ctypes.addressof(buffer), BUFFER_BYTES, 0

    def _read_buffer(self, _context: int, _stream: int, address: int, _size: int, used: int) -> None:
        place = c_void_p()
        while self._library.cuptiActivityGetNextRecord(c_void_p(address), c_size_t(used), byref(place)) == 0:
            if record := read_record(place.value or 0):
                self._records.append(record)
        self._buffers.pop(address, None)

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._library, function)(*arguments):
            name = c_char_p()
            self._library.cuptiGetResultString(status, byref(name))
            raise CuptiError(f"{function} gave {name.value.decode() if name.value else status}")


def read_record(address: int) -> Record | None:
    """The activity record at this address, if it is of a kernel, a copy or a fill."""
    kind = c_uint32.from_address(address).value
    if kind == KERNEL:
        fields = KERNEL_RECORD.unpack(ctypes.string_at(address, KERNEL_RECORD.size))
        registers, start, end = fields[:3]
        static_bytes, dynamic_bytes, correlation, name = fields[9:]
        launch = Launch(fields[3:6], fields[6:9], static_bytes + dynamic_bytes, registers)
        return Record(correlation, start, end, ctypes.string_at(name).decode(errors="replace") if name else "", launch)
    if kind not in (MEMCPY, MEMSET, PEER_MEMCPY):
        return None
    direction, start, end, correlation, peer = TRANSFER_RECORD.unpack(ctypes.string_at(address, TRANSFER_RECORD.size))
    name = "Memset" if kind == MEMSET else f"Memcpy {COPY_NAMES.get(direction, 'PtoP')}"
    return Record(peer if kind == PEER_MEMCPY else correlation, start, end, name)


def read_launch(parameters: int, *, extended: bool) -> tuple[int, tuple[int, ...], tuple[int, ...]]:
    """The function, grid and block among the parameters of `cuLaunchKernel`, or of `cuLaunchKernelEx`."""
    first, second = struct.unpack("<QQ", ctypes.string_at(parameters, 16))
    function, dimensions = (second, first) if extended else (first, parameters + 8)
    sizes = struct.unpack("<6I", ctypes.string_at(dimensions, 24))
    return function, sizes[:3], sizes[3:]


def local_bytes(function: int) -> int | None:
    """A thread's local memory, from the driver, since the field of the activity record is always 0."""
    driver, size, device = ctypes.CDLL("libcuda.so.1"), c_int(), c_int()
    if driver.cuFuncGetAttribute(byref(size), LOCAL_SIZE_BYTES, c_void_p(function)) == 0:
        return size.value
    # A launch also takes a library's kernel, which belongs to no context, in place of a function.
    driver.cuCtxGetDevice(byref(device))
    failed = driver.cuKernelGetAttribute(byref(size), LOCAL_SIZE_BYTES, c_void_p(function), device)
    return None if failed else size.value


def _loaded_path() -> str:
    maps = Path("/proc/self/maps")
    for line in maps.read_text(errors="replace").splitlines() if maps.exists() else ():
        if "/libcupti" in line:
            return line[line.index("/") :]
    raise CuptiError("this build of torch has no CUPTI")
