"""Finds the reader for a table of measurements."""

from nightbench_schemas.limits import Limits
from nightbench_snapshots.formats import liger
from nightbench_snapshots.formats.measurements import Measurement
from nightbench_snapshots.parsing.tables import Table, find_headers, read_table


def read_measurements(name: str, head: bytes, data: bytes, limits: Limits) -> tuple[Table, list[Measurement]] | None:
    header = next(filter(liger.recognises, find_headers(head)), None)
    if header is None:
        return None
    table = read_table(name, data, header, limits)
    return table, list(liger.read(table))
