"""Tables held as NumPy columns."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nightbench_schemas.codec import Decoder

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]
Texts = NDArray[np.object_]


def column(dtype: type, fill: object, width: int = 0) -> Any:
    """A field of a `Table`. A blank row holds `fill`; with a `width`, each row holds that many values."""
    shape = (width,) if width else ()
    return field(
        default_factory=lambda: np.empty((0, *shape), dtype), metadata={"dtype": dtype, "fill": fill, "shape": shape}
    )


@dataclass(eq=False)
class Table:
    """Columns of one length. Every method returns new arrays, so a table in a state is never written to."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    @classmethod
    def blank(cls, rows: int) -> Self:
        specs = (spec.metadata for spec in fields(cls))
        return cls(*(np.full((rows, *spec["shape"]), spec["fill"], spec["dtype"]) for spec in specs))

    def take(self, rows: Ints | Flags) -> Self:
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(*(values.take(indices, axis=0) for values in vars(self).values()))

    def copy(self) -> Self:
        return type(self)(*(values.copy() for values in vars(self).values()))

    def aligned(self, rows: Ints) -> Self:
        """These rows, with a blank one for each -1."""
        return (self.join(self.blank(1)) if (rows < 0).any() else self).take(rows)

    def join(self, *others: Self) -> Self:
        tables = (vars(table).values() for table in (self, *others))
        return type(self)(*map(np.concatenate, zip(*tables, strict=True)))

    def encode(self) -> tuple[dict[str, Any], list[NDArray[Any]]]:
        """This table's part of a codec header, which holds the text columns, and the other columns as arrays."""
        texts = {name: values.tolist() for name, values in vars(self).items() if values.dtype == object}
        return {"rows": len(self), "texts": texts}, [values for name, values in vars(self).items() if name not in texts]

    @classmethod
    def decode(cls, header: dict[str, Any], decoder: Decoder) -> Self:
        def read(name: str, dtype: type, fill: object, shape: tuple[int, ...]) -> NDArray[Any]:
            if dtype is object:
                return np.array(header["texts"][name], object)
            return decoder.array(dtype, header["rows"], *shape)

        return cls(*(read(spec.name, **spec.metadata) for spec in fields(cls)))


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
