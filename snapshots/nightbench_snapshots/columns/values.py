"""A file's values as they were written, in a fifth of the memory that an object for each would take."""

import pickle
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Value = str | float

_BATCH = 2**17


class Values:
    """A list that only grows. All but its last batch are kept pickled."""

    def __init__(self) -> None:
        self._full: list[bytes] = []
        self._starts = [0]
        self._last: list[Value] = []

    def extend(self, values: Sequence[Value]) -> None:
        self._last += values
        if len(self._last) > _BATCH:
            self._full.append(pickle.dumps(self._last))
            self._starts.append(len(self))
            self._last = []

    def __len__(self) -> int:
        return self._starts[-1] + len(self._last)

    def __iter__(self) -> Iterator[Value]:
        return chain.from_iterable(self._batches())

    def at(self, places: NDArray[np.int64]) -> Iterator[Value]:
        """The values at these places, which are in order. No batch is opened until its values are asked for."""
        parts = zip(self._batches(), self._starts, np.split(places, places.searchsorted(self._starts[1:])), strict=True)
        return chain.from_iterable(map(batch.__getitem__, (own - start).data) for batch, start, own in parts)

    def _batches(self) -> Iterator[list[Value]]:
        return chain(map(pickle.loads, self._full), [self._last])
