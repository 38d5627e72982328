"""Looking for a text in all that a service stores."""

import re
from contextlib import suppress
from pathlib import Path

import zstandard

from tests.service.seed import all_rows

_FRAME = re.compile(re.escape(zstandard.FRAME_HEADER))


def holds(value, text):
    """Whether a column's value has the text, in any case of letters, however deep it is compressed."""
    if not isinstance(value, bytes):
        return text.lower() in repr(value).lower()
    for frame in _FRAME.finditer(value):
        with suppress(zstandard.ZstdError):
            if holds(zstandard.ZstdDecompressor().decompressobj().decompress(value[frame.start() :]), text):
                return True
    return text.lower().encode() in value.lower()


def tables_holding(service, text):
    return {name for name, rows in all_rows(service).items() if any(holds(one, text) for row in rows for one in row)}


def traces_of(service, text):
    """The text itself, and a piece of each compressed value that has it: what to look for in the database's files."""
    values = (value for rows in all_rows(service).values() for row in rows for value in row)
    compressed = [value for value in values if isinstance(value, bytes) and holds(value, text)]
    return {text.encode(), *(value[len(value) // 2 :][:48] for value in compressed)}


def traces_in_files(service, traces):
    """Those that SQLite's database, log and index files hold. A piece that a harmless row has too does not count."""
    path = Path(service.database.url.database)
    stored = b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*") if file.is_file())
    live = b"".join(one for rows in all_rows(service).values() for row in rows for one in row if isinstance(one, bytes))
    return {trace for trace in traces if trace in stored and (trace.isalpha() or trace not in live)}
