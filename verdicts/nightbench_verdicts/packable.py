"""Tables that can have millions of rows, and are then held compressed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from nightbench_schemas.codec import Decoder
from nightbench_verdicts.columns import Flags, Ints, Table, batches, lean
from nightbench_verdicts.packed_column import Block, PackedColumn


@dataclass(eq=False)
class PackableTable(Table):
    """Up to a batch of rows, a table like any other. A larger one is packed by `packed` and `in_batches`.

    `take`, `keep`, `aligned` and `join` leave it packed, and `view` opens a batch of it. Reading a column opens all of
    that column each time, and gives an array that cannot be written: change a column by assigning a new one, and call
    `unpacked` before going through single rows.
    """

    WINDOWS: ClassVar[tuple[str, ...]] = ()
    """The columns that are too wide to be opened whole. They are read by indexing them with some rows."""

    if not TYPE_CHECKING:

        def __getattribute__(self, name):
            values = object.__getattribute__(self, name)
            if type(values) is PackedColumn and name not in self.WINDOWS:
                values = values[:]
                values.flags.writeable = False
            return values

    @classmethod
    def in_batches(cls, rows: int, make: Callable[[slice], Self]) -> Self:
        """What `make` gives for each batch of so many rows. One batch at a time is unpacked."""
        first, *others = batches(rows)
        if not others:
            return make(first)
        return cls().join(*(make(batch)._map(PackedColumn.of) for batch in (first, *others)))

    def packed(self) -> Self:
        return self.in_batches(len(self), self.view)

    def edited(self, edit: Callable[[Self], None]) -> Self:
        """A copy that `edit` has written to, a batch at a time."""
        return self.in_batches(len(self), lambda rows: self.view(rows)._edited_copy(edit))

    def unpacked(self) -> Self:
        """To be read only. The windows stay as they are."""
        if not self._is_packed:
            return self
        return type(self)(*(self._lean(name) for name in vars(self)))

    def take(self, rows: Ints | Flags) -> Self:
        many = len(batches(int(rows.sum()) if rows.dtype == bool else len(rows))) > 1
        return Table.take(self._map(PackedColumn.of) if many else self, rows)

    def join(self, *others: Self) -> Self:
        tables = [table for table in (self, *others) if len(table)]
        if not any(table._is_packed for table in tables):
            return super().join(*others)
        columns: Any = map(PackedColumn.joining, zip(*(vars(table).values() for table in tables), strict=True))
        return type(self)(*columns)

    def encode(self) -> tuple[dict[str, Any], list[NDArray[Any]]]:
        if not self._is_packed:
            return super().encode()
        columns = [PackedColumn.of(values).blocks for values in vars(self).values()]
        sizes = [[(block.rows, len(block.frame)) for block in blocks] for blocks in columns]
        return {"blocks": sizes}, [np.frombuffer(block.frame, np.uint8) for blocks in columns for block in blocks]

    @classmethod
    def decode(cls, header: dict[str, Any], decoder: Decoder) -> Self:
        if "blocks" not in header:
            return super().decode(header, decoder)
        columns: Any = (
            PackedColumn(like, [Block(rows, decoder.array(np.uint8, size).tobytes()) for rows, size in sizes])
            for like, sizes in zip(vars(cls()).values(), header["blocks"], strict=True)
        )
        return cls(*columns)

    @property
    def _is_packed(self) -> bool:
        return PackedColumn in map(type, vars(self).values())

    def _edited_copy(self, edit: Callable[[Self], None]) -> Self:
        edit(copy := self.copy())
        return copy

    def _lean(self, name: str) -> Any:
        return getattr(self, name) if name in self.WINDOWS else lean(getattr(self, name))

    def _map(self, function: Callable[[Any], Any]) -> Self:
        return type(self)(*map(function, vars(self).values()))
