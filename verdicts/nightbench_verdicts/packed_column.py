"""A column held compressed, in blocks of rows. Much of a series is unknown or repeats, and then takes no room."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from types import EllipsisType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nightbench_schemas import codec
from nightbench_verdicts.columns import Ints, batches, distinct


class Block(NamedTuple):
    rows: int
    frame: bytes

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        texts, array = distinct(values.tolist()) if values.dtype == object else (None, values)
        # Not `codec.compress`, whose result keeps the room that data which does not shrink would need.
        return cls(len(values), codec.encode_compressed(b"", {"texts": texts}, [array], level=1))

    def open(self, like: NDArray[Any]) -> NDArray[Any]:
        decoder = codec.Decoder(codec.decompress(b"", self.frame))
        if (texts := decoder.header["texts"]) is None:
            return decoder.array(like.dtype, self.rows, *like.shape[1:])
        return np.fromiter(texts, object).take(decoder.array(np.min_scalar_type(len(texts)), self.rows))


@dataclass(frozen=True, eq=False)
class PackedColumn:
    """It is read by indexing, like an array, and never changes."""

    like: NDArray[Any]
    """No rows, of its type and width."""
    blocks: list[Block]

    @classmethod
    def of(cls, values: "NDArray[Any] | PackedColumn") -> "PackedColumn":
        if isinstance(values, PackedColumn):
            return values
        return cls(values[:0].copy(), [Block.of(values[rows]) for rows in batches(len(values)) if len(values)])

    @classmethod
    def joining(cls, parts: "Iterable[NDArray[Any] | PackedColumn]") -> "PackedColumn":
        columns = list(map(cls.of, parts))
        return cls(columns[0].like, [block for column in columns for block in column.blocks])

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(block.rows for block in self.blocks)])

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.like.shape[1:]

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: slice | Ints | tuple[slice | Ints, int]) -> NDArray[Any]:
        """Some rows, or one place in each of them. Only their blocks are opened, one at a time."""
        rows, place = index if isinstance(index, tuple) else (index, ...)
        if not isinstance(rows, slice):
            return self._gather(rows % max(len(self), 1), place)
        start, stop, _ = rows.indices(len(self))
        values = self._room(stop - start, place)
        for block, first in zip(self.blocks, self._starts.tolist(), strict=False):
            if (low := max(start, first)) < (high := min(stop, first + block.rows)):
                values[low - start : high - start] = block.open(self.like)[low - first : high - first, place]
        return values

    def _gather(self, rows: Ints, place: int | EllipsisType) -> NDArray[Any]:
        values, numbers = self._room(len(rows), place), np.searchsorted(self._starts, rows, side="right") - 1
        for number in np.flatnonzero(np.bincount(numbers)).tolist():
            within = numbers == number
            values[within] = self.blocks[number].open(self.like)[rows[within] - self._starts[number], place]
        return values

    def _room(self, rows: int, place: int | EllipsisType) -> NDArray[Any]:
        return np.empty((rows, *self.like[:, place].shape[1:]), self.like.dtype)

    def take(self, rows: Ints, axis: int = 0) -> "NDArray[Any] | PackedColumn":
        """Packed again, unless they are few."""
        if len(batches(len(rows))) == 1:
            return self[rows]
        return replace(self, blocks=[Block.of(self[rows[batch]]) for batch in batches(len(rows))])

    def copy(self) -> Self:
        return self
