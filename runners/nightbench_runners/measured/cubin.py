"""Reads a cubin: the ELF file in which NVIDIA's driver loads machine code."""

import hashlib
import struct
from collections.abc import Iterator

MAGIC = b"\x7fELF\x02"
"""With the class of 64-bit files."""
CODE_SECTIONS = (".text.", ".nv.constant2.")
"""A kernel's instructions, and the literals that the compiler keeps beside them. Its name follows the prefix."""
HASH_DIGITS = 12


def short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:HASH_DIGITS]


def code_hashes(cubin: bytes) -> dict[str, str]:
    """A hash of each kernel's machine code, by its mangled name. Names and line numbers do not enter the hash."""
    sections = dict(_sections(cubin)) if cubin.startswith(MAGIC) else {}
    names = [name.removeprefix(CODE_SECTIONS[0]) for name in sections if name.startswith(CODE_SECTIONS[0])]
    return {name: short_hash(b"".join(sections.get(prefix + name, b"") for prefix in CODE_SECTIONS)) for name in names}


def _sections(elf: bytes) -> Iterator[tuple[str, memoryview]]:
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    entry_size, count, names_index = struct.unpack_from("<HHH", elf, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", elf, table + index * entry_size) for index in range(count)]
    for name_offset, offset, size in headers:
        start = headers[names_index][1] + name_offset
        yield elf[start : elf.index(0, start)].decode(errors="replace"), memoryview(elf)[offset : offset + size]
