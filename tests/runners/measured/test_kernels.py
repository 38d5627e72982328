"""From cubins, launches and activity records to properties. `benchmarks/runner/identity.py` does it on a real card."""

import ctypes
import struct
from types import SimpleNamespace

from nightbench_runners.measured import cupti
from nightbench_runners.measured.attribution import Call, Launch, Record
from nightbench_runners.measured.cubin import code_hashes
from nightbench_runners.measured.functions import FunctionTable
from nightbench_runners.measured.kernels import describe_kernels
from nightbench_runners.measured.tracer import Tracer
from nightbench_schemas.kernels import parse_kernels

KEY = ("scale", (8, 1, 1), (128, 1, 1))
LAUNCH = Launch(*KEY[1:], 1024, 32)


def elf(sections):
    names = b"".join(name.encode() + b"\0" for name in sections)
    body, headers = b"", b""
    for name, data in [*sections.items(), ("", names)]:
        headers += struct.pack("<I20xQQ24x", names.index(name.encode() + b"\0"), 64 + len(body), len(data))
        body += data
    header = struct.pack("<5s35xQ10xHHH", b"\x7fELF\x02", 64 + len(body), 64, len(sections) + 1, len(sections))
    return header + body + headers


def test_a_kernels_hash_covers_its_instructions_and_literals_and_nothing_else():
    found = code_hashes(elf({".text.a": b"1", ".text.b": b"1", ".text.c": b"2", ".debug_line": b"x"}))
    assert (list(found), found["a"] == found["b"] != found["c"]) == (["a", "b", "c"], True)
    assert code_hashes(elf({".debug_line": b"y", ".text.a": b"1"})) == {"a": found["a"]}
    assert code_hashes(elf({".text.a": b"1", ".nv.constant2.a": b"3"})) != {"a": found["a"]}
    assert code_hashes(b"// PTX") == {}


def test_a_kernels_activity_record_is_read_at_the_offsets_of_the_header():
    name, record = ctypes.create_string_buffer(b"scale"), ctypes.create_string_buffer(208)
    fields = [("I", 0, 10), ("H", 6, 32), ("2Q", 16, 5, 9), ("8i", 52, 8, 1, 1, 128, 1, 1, 24, 1000), ("I", 92, 7)]
    for layout, offset, *values in [*fields, ("Q", 104, ctypes.addressof(name))]:
        struct.pack_into(f"<{layout}", record, offset, *values)
    assert cupti.read_record(ctypes.addressof(record)) == Record(7, 5, 9, "scale", LAUNCH)


def launch_alone(table, function):
    table.start_call()
    table.launched(function, KEY)
    return table.code(KEY)


def test_specialisations_that_are_all_loaded_before_any_runs_are_told_apart():
    table = FunctionTable()
    for function, code in enumerate("ab"):
        assert table.loaded({"scale": code}) == bool(function)
        table.looked_up(function, "scale")
    assert [launch_alone(table, function) for function in (0, 1, 0)] == ["a", "b", "a"]
    table.launched(1, KEY)
    assert table.code(KEY) not in ("a", "b", None)


def test_a_graph_has_the_code_that_was_launched_while_it_was_captured():
    table = FunctionTable()
    for function, code in enumerate("ab"):
        table.loaded({"scale": code})
        assert launch_alone(table, function) == code
    launch_alone(table, 0)
    table.start_call()
    assert table.code(KEY) == "a"


def test_code_is_never_guessed():
    table = FunctionTable()
    assert launch_alone(table, 0) is None
    table.loaded({"scale": "a"})
    table.loaded({"scale": "b"})
    assert launch_alone(table, 1) is None


def test_a_loaded_module_is_hashed_and_the_time_for_that_is_counted():
    cubin, tracer = elf({".text.scale": b"1"}), Tracer()
    module = cupti.ModuleData(1, len(cubin), ctypes.cast(cubin, ctypes.c_void_p))
    resource = cupti.ResourceData(module=ctypes.pointer(module))
    tracer.cupti = SimpleNamespace()
    tracer._hear(cupti.RESOURCE, cupti.MODULE_LOADED, ctypes.addressof(resource))
    assert (tracer.code(KEY), tracer.hashing_ms > 0) == (code_hashes(cubin)["scale"], True)
    assert not tracer.obstacle
    assert (tracer.code(("loaded_earlier", *KEY[1:])), "loaded before" in tracer.obstacle) == (None, True)


def described(code, launch=LAUNCH, ns=2000, times=2):
    records = [Record(0, 0, 500, "Memset"), *[Record(1, 0, ns, "_Z5scalePf", launch)] * times]
    tracer = SimpleNamespace(cupti=True, code=lambda key: code, local_bytes=lambda key: 56) if code else Tracer()
    return describe_kernels([Call(1, records=records)] * 3, tracer)


def test_each_distinct_launch_is_listed_once_with_its_count_and_time():
    fill, scale = (kernel.model_dump(exclude_none=True) for kernel in parse_kernels(described("a")["kernels"]))
    assert fill == {"name": "Memset", "calls": 1, "ms": 0.0005}
    assert (
        scale == {"name": "scale(float*)", "code": "a", "local_bytes": 56, "calls": 2, "ms": 0.004} | LAUNCH._asdict()
    )


def test_the_identity_follows_code_and_launches_and_not_times():
    others = [described("b"), described("a", LAUNCH._replace(grid=(9, 1, 1))), described("a", times=3)]
    assert described("a")["code_id"] == described("a", ns=9000)["code_id"]
    assert len({each["code_id"] for each in [described("a"), *others]}) == 4


def test_a_transfer_has_one_name_whichever_way_its_record_came():
    records = [Record(0, 0, 500, "Memset (Device)"), Record(1, 0, 500, "Memcpy DtoD (Device -> Device)")]
    found = describe_kernels([Call(1, records=records)], Tracer())
    assert [kernel.name for kernel in parse_kernels(found["kernels"])] == ["Memset", "Memcpy DtoD"]


def test_without_the_code_the_kernels_are_listed_and_have_no_identity():
    found = described(None)
    assert ([kernel.registers for kernel in parse_kernels(found["kernels"])], "code_id" in found) == ([None, 32], False)
    assert describe_kernels([Call(1)], Tracer()) == {}
