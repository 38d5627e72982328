"""Tables held as NumPy columns."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import repeat, tee
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from nightbench_schemas.codec import Decoder

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]
Texts = NDArray[np.object_]
T = TypeVar("T", bound=Hashable)

BATCH = 2**16
"""The rows that are worked on at once. Tables with no more than these are worth no effort to save memory."""


def column(dtype: type, fill: object, width: int = 0) -> Any:
    """A field of a `Table`. A blank row holds `fill`; with a `width`, each row holds that many values."""
    shape = (width,) if width else ()
    return field(
        default_factory=lambda: np.empty((0, *shape), dtype), metadata={"dtype": dtype, "fill": fill, "shape": shape}
    )


@dataclass(eq=False)
class Table:
    """Columns of one length. No method writes to them, so a table in a state never changes."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    @classmethod
    def blank(cls, rows: int) -> Self:
        specs = (spec.metadata for spec in fields(cls))
        return cls(*(_filled((rows, *spec["shape"]), spec["fill"], spec["dtype"]) for spec in specs))

    def take(self, rows: Ints | Flags) -> Self:
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(*(values.take(indices, axis=0) for values in vars(self).values()))

    def view(self, rows: slice) -> Self:
        """These rows, not copied."""
        return type(self)(*(values[rows] for values in vars(self).values()))

    def keep(self, rows: Flags) -> Self:
        """Like `take`, but the table itself if that is all of it."""
        return self if rows.all() else self.take(rows)

    def copy(self) -> Self:
        return type(self)(*(values.copy() for values in vars(self).values()))

    def aligned(self, rows: Ints) -> Self:
        """These rows, with a blank one for each -1, to be read only. A steady suite's are all, and are not copied."""
        if len(rows) == len(self) and (rows == np.arange(len(rows))).all():
            return type(self)(*map(_read_only, vars(self).values()))
        return (self.join(self.blank(1)) if (rows < 0).any() else self).take(rows)

    def settle(self) -> Self:
        """Nothing is written to it from now on, so its columns become `lean`."""
        vars(self).update({name: lean(values) for name, values in vars(self).items()})
        return self

    def join(self, *others: Self) -> Self:
        """Where only one of the tables has rows, they are not copied."""
        tables = [table for table in (self, *others) if len(table)] or [self]
        if len(tables) == 1:
            return tables[0].view(slice(None))
        return type(self)(*map(np.concatenate, zip(*(vars(table).values() for table in tables), strict=True)))

    def encode(self) -> tuple[dict[str, Any], list[NDArray[Any]]]:
        """This table's part of a codec header, and its arrays.

        The header holds the distinct values of each text column, and an array says which of them each row has. So a
        text that a million rows share is stored once, and is one object when it has been read.
        """
        texts, arrays = {}, []
        for name, values in vars(self).items():
            if values.dtype == object:
                texts[name], values = distinct(values.tolist())
                if len(texts[name]) in (1, len(self)):
                    continue
            arrays.append(values)
        return {"rows": len(self), "texts": texts}, arrays

    @classmethod
    def decode(cls, header: dict[str, Any], decoder: Decoder) -> Self:
        rows = header["rows"]

        def read(name: str, dtype: type, fill: object, shape: tuple[int, ...]) -> NDArray[Any]:
            if dtype is not object:
                return decoder.array(dtype, rows, *shape)
            texts = np.fromiter(header["texts"][name], object)
            if len(texts) in (1, rows):
                return texts.repeat(rows) if len(texts) == 1 else texts
            return texts.take(decoder.array(np.min_scalar_type(len(texts)), rows))

        return cls(*(read(spec.name, **spec.metadata) for spec in fields(cls)))


def _read_only(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        values = values.view()
        values.flags.writeable = False
    return values


def lean(values: NDArray[Any]) -> NDArray[Any]:
    """The column, to be read only. More than a batch of rows that are all the same take the room of one."""
    if len(values) <= BATCH:
        return values
    same = (values == values[:1]).all() or (values.dtype.kind == "f" and np.isnan(values).all())
    # A view, such as a column that was decoded, would keep all that it is a view of.
    return np.broadcast_to(values[:1].copy() if same else np.require(values, requirements="O"), values.shape)


def batches(rows: int) -> list[slice]:
    """There is one even for no rows."""
    return [slice(start, min(start + BATCH, rows)) for start in range(0, rows or 1, BATCH)]


def _filled(shape: tuple[int, ...], fill: object, dtype: type) -> NDArray[Any]:
    """`np.full` would make a string object for each row, and zeros take no memory until they are written."""
    if fill == 0:
        return np.zeros(shape, dtype)
    values: NDArray[Any] = np.empty(shape, dtype)
    values.fill(fill)
    return values


def distinct(values: Sequence[T]) -> tuple[list[T], Ints]:
    """The distinct values in the order in which they come, and the place of each value among them."""
    found = list(dict.fromkeys(values))
    dtype = np.min_scalar_type(len(found))
    if len(found) == 1:
        return found, np.zeros(len(values), dtype)
    if len(found) == len(values):
        return found, np.arange(len(values), dtype=dtype)
    places = {value: place for place, value in enumerate(found)}
    return found, np.fromiter(map(places.__getitem__, values), dtype, len(values))


def mapped(function: Callable[[T], object], values: Sequence[T], dtype: type = object) -> NDArray[Any]:
    """The function of each value. It is called once for equal values, which then share its result."""
    results = {value: function(value) for value in set(values)}
    return np.fromiter(map(results.__getitem__, values), dtype, len(values))


def shared(texts: Iterable[str]) -> Texts:
    """A column in which equal texts are one object."""
    return np.fromiter(map(dict[str, str]().setdefault, *tee(texts)), object)


def property_of(properties: Sequence[dict[str, str]], name: str, default: str | None = "") -> Texts:
    """One property of each case."""
    return np.fromiter(map(dict.get, properties, repeat(name), repeat(default)), object, len(properties))


def among(texts: Texts, wanted: Iterable[object]) -> Flags:
    """`np.isin`, which on objects would compare every pair."""
    return np.fromiter(map(set(wanted).__contains__, texts.tolist()), bool, len(texts))


def locate(keys: Ints, wanted: Ints) -> Ints:
    """The row of each wanted key among unique `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable")
    rows = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
    return np.where(keys[rows] == wanted, rows, -1)


def first_of_each(group: Ints, *ranks: Floats | Ints) -> Ints:
    """The row of each group that sorts first by `ranks`; of equals, the earliest. Groups are numbered from 0."""
    order = np.lexsort((*reversed(ranks), group))
    first: Ints = order[np.diff(group[order], prepend=-1) != 0]
    return first


def where(flags: Flags) -> list[int]:
    """The rows that are set, for a loop over the few that need one."""
    rows: list[int] = np.flatnonzero(flags).tolist()
    return rows


def optional(values: Floats) -> list[float | None]:
    """The column as a report holds it: None for what is not a finite number."""
    boxed: list[float | None] = np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
    return boxed
