"""Delimited tables as programs write them and people save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from nightbench_schemas.limits import Limits
from nightbench_snapshots.errors import LimitError, SnapshotError
from nightbench_snapshots.parsing.numerals import DecimalMark, decimal_mark, is_ambiguous, is_blank, normalise_number
from nightbench_snapshots.parsing.text import quoted
from nightbench_snapshots.parsing.units import direction_of

_DELIMITERS = ",;\t|"
_FIRST_ROWS = 40
_NUMERAL = re.compile(r"[-+−]?[.,]?\d[\d.,\s'’]*(?:[eE][-+]?\d+)?")
_WORD = re.compile(r"\w\S*")
_SIZE = re.compile(r"[kKMGT]i?B|bytes|%")
_TOTALS = ("total", "totals", "subtotal", "grand total", "average", "geomean")
_TOTALS_OR_OPS = ("sum", "mean")


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """A column's name without what varies when people retype it."""
    return re.sub(r"[\s_]+", "_", name.strip().lower())


def is_numeral(text: str) -> bool:
    return _NUMERAL.fullmatch(text) is not None


@dataclass(frozen=True)
class Header:
    """A row near the top of a file that may name its columns."""

    delimiter: str
    row: int
    columns: list[str]
    sample: list[list[str]]
    """Some of the rows below it."""

    def has(self, *names: str) -> bool:
        return set(map(column_key, names)) <= set(map(column_key, self.columns))


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column, as the header spells it."""
    spellings: dict[str, str]

    def __getitem__(self, column: str) -> str:
        """The cell, or "" where the table has no such column."""
        return self.cells.get(column if column in self.cells else self.spellings.get(column_key(column), ""), "")

    def has(self, column: str) -> bool:
        return column_key(column) in self.spellings


@dataclass
class Table:
    name: str
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    """Numbers in them have a decimal point and no grouping, unless they are ambiguous."""
    ambiguous: set[str] = field(default_factory=set)
    """The numbers that can be read in two ways, such as `1,250`."""
    warnings: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)

    def measured(self, row: Row, column: str) -> str:
        """A cell that holds a measurement, which must not be read a thousand times too large."""
        if row[column] in self.ambiguous:
            raise SnapshotError(
                f"{self.name}: line {row.line}: {quoted(row[column])} is ambiguous;"
                " name the decimal mark with `--map decimal=,` or `--map decimal=.`"
            )
        return row[column]

    def as_csv(self, rows: Iterable[Row]) -> bytes:
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(row.cells for row in rows)
        return text.getvalue().encode()


def find_headers(head: bytes) -> list[Header]:
    """The rows at the start of a file that could be its header, the likeliest first: the widest without a number."""
    text, found = head.decode(errors="replace"), []
    for delimiter in filter(text.__contains__, _DELIMITERS):
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(list(map(_tidy, row)) for row in islice(_split(text, delimiter), _FIRST_ROWS))
        found += [
            Header(delimiter, index, row, [below for below in rows[index + 1 :] if any(below) and below != row])
            for index, row in enumerate(rows)
            if _filled(row) > 1 and not row[0].startswith("# ")
        ]
    return sorted(found, key=_unlikeliness)


def read_table(
    name: str, data: bytes, header: Header, limits: Limits, *, mark: DecimalMark | None = None, ragged: bool = False
) -> Table:
    """The rows below a header. With `ragged`, the last column may hold the delimiter without quotes."""
    table, spellings = Table(name), dict[str, str]()
    columns: list[str] = []
    above: list[str] = []
    asides = []
    for index, cells in enumerate(_parse(table, data, header, limits)):
        filled = [cell for cell in cells if cell]
        if index < header.row or not filled:
            continue
        if index == header.row or _is_header(filled, spellings):
            columns = _distinct(cells[: max(place for place, cell in enumerate(cells) if cell) + 1])
            table.columns = list(dict.fromkeys([*table.columns, *filter(None, columns)]))
            spellings.update({column_key(column): column for column in table.columns})
        elif _is_remark(filled, len(columns)) or _is_total(cells, above):
            asides.append(f"{index + 1} ({quoted(filled[0])})")
        elif any(cells[len(columns) :]) and not ragged:
            raise SnapshotError(f"{name}: line {index + 1} has more cells than the header has columns")
        else:
            table.rows.append(Row(index + 1, {c: v for c, v in zip(columns, cells, strict=False) if c}, spellings))
            above = cells
    if asides:
        more = f" and {len(asides) - 3:,} more" if len(asides) > 3 else ""
        table.warnings.append(
            f"{name}: left out as a title, remark, total or units: line {', '.join(asides[:3])}{more}."
        )
    _normalise_numbers(table, header.delimiter, mark)
    return table


def _unlikeliness(header: Header) -> tuple[bool, bool, int]:
    width = _filled(header.columns)
    return any(map(is_numeral, header.columns)), all(len(row) < width for row in header.sample), -width


def _tidy(cell: str) -> str:
    """One spelling for accents, no-break spaces and full-width digits."""
    return unicodedata.normalize("NFKC", cell).strip("\0").strip()


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _parse(table: Table, data: bytes, header: Header, limits: Limits) -> list[list[str]]:
    """Every row's cells, without a last row that is cut off."""
    # Imported here because it is slow to load, and most uploads hold no table.
    import pandas as pd

    delimiter = header.delimiter.encode()
    if data.count(delimiter) + data.count(b"\n") > limits.max_json_values:
        raise LimitError(f"{table.name}: it holds more than {limits.max_json_values:,} values (max_json_values)")
    lines = data.replace(b"\0", b"").rstrip(b"\x1a").splitlines(keepends=True)
    if len(lines) - header.row - 1 > limits.max_cases:
        raise LimitError(f"{table.name}: there are more rows than the limit of {limits.max_cases:,} (max_cases)")
    if len(lines) > header.row + 1 and _is_cut_off(lines[-1], data, header):
        table.incomplete.append(f"{table.name}: the file is cut off in line {len(lines)}.")
        lines.pop()
    width = max(len(header.columns), *(line.count(delimiter) + 1 for line in lines))
    if width * len(lines) > 2 * limits.max_json_values:
        raise LimitError(f"{table.name}: it holds more than {limits.max_json_values:,} values (max_json_values)")
    # pandas takes the number of columns from the first line, which may be a title.
    source = io.BytesIO(b"".join([delimiter * (width - 1), b"\n", *lines]))
    try:
        frame = pd.read_csv(
            source,
            sep=header.delimiter,
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            encoding_errors="replace",
        )
    except ValueError as error:
        raise SnapshotError(f"{table.name}: it is not a valid table: {error}") from error
    return [list(map(_tidy, row)) for row in frame.iloc[1:].fillna("").to_numpy().tolist()]


def _is_cut_off(last: bytes, data: bytes, header: Header) -> bool:
    if last.endswith((b"\n", b"\r")) or not last.strip():
        return False
    if last.count(b'"') % 2:
        return data.count(b'"') % 2 == 1
    try:
        return len(next(_split(last.decode(errors="replace"), header.delimiter))) < _filled(header.columns)
    except csv.Error:
        return False


def _is_header(filled: Sequence[str], known: dict[str, str]) -> bool:
    """Whether a row names the columns again, as it does where files were joined. It may name other ones too."""
    return column_key(filled[0]) in known and 2 * sum(column_key(cell) in known for cell in filled) > len(filled) > 1


def _is_total(cells: Sequence[str], above: Sequence[str]) -> bool:
    """Whether a row sums up others. `above` is the last row of data.

    `sum` and `mean` are also ops. They count only in a column of numbers, or if they leave the next cell empty.
    """
    place = next(place for place, cell in enumerate(cells) if cell)
    label = cells[place].lower().rstrip(":")
    if label in _TOTALS_OR_OPS and above:
        following = slice(place + 1, place + 2)
        return is_numeral(above[place]) or (any(above[following]) and not any(cells[following]))
    return label in _TOTALS


def _is_remark(filled: Sequence[str], width: int) -> bool:
    """Whether a row holds a title, a remark or units. A lone number, or word in a narrow table, is data."""
    first = filled[0]
    if first.startswith("# "):
        return True
    if all(is_blank(cell) or direction_of(unit := cell.strip("()[]")) or _SIZE.fullmatch(unit) for cell in filled):
        return True
    return len(filled) == 1 and not (is_numeral(first) or (width <= 3 and _WORD.fullmatch(first)))


def _distinct(names: Sequence[str]) -> list[str]:
    """The names, with a repeated one numbered as pandas does it: `top_k`, `top_k.1`."""
    seen: dict[str, int] = {}
    distinct = []
    for name in names:
        count = seen[name] = seen.get(name, -1) + 1
        distinct.append(f"{name}.{count}" if name and count else name)
    return distinct


def _normalise_numbers(table: Table, delimiter: str, mark: DecimalMark | None) -> None:
    """Respells the columns of numbers, by the decimal mark that the file's unambiguous numbers show."""
    numerals: dict[str, set[str]] = {}
    for column in table.columns:
        texts = {text for row in table.rows if not is_blank(text := row.cells.get(column, ""))}
        if 2 * len(found := set(filter(is_numeral, texts))) >= len(texts):
            numerals[column] = found
    shown = {column: decimal_mark(texts) for column, texts in numerals.items()}
    marks = set(filter(None, shown.values()))
    if mark is None and marks:
        # Where columns disagree, one holds versions or shapes, and the delimiter shows the file's locale.
        mark = marks.pop() if len(marks) == 1 else "." if delimiter == "," else ","
    for column, texts in numerals.items():
        if mark is None:
            table.ambiguous |= {text for text in texts if is_ambiguous(text) and ("," in text or delimiter == ";")}
        if shown[column] in (None, mark):
            spelt = {text: normalise_number(text, mark) or text for text in texts}
            for row in table.rows:
                if (text := row.cells.get(column, "")) in spelt:
                    row.cells[column] = spelt[text]
