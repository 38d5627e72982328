"""A report's cases as columns. They are filtered, sorted and stored so, and become objects only to be shown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from typing import Any, Self, overload

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import TypeAdapter
from pydantic_core import to_json

from nightbench_schemas import codec
from nightbench_schemas.kernels import KernelPair
from nightbench_schemas.report import CaseReport, Difference, Roofline, Verdict
from nightbench_verdicts.columns import Flags, Floats, Ints, Table, Texts, among, column
from nightbench_verdicts.params import params_json

_BATCH = 400
"""How many cases are objects at one time while a list is gone through."""

NO_PARAMS = "{}"


@dataclass(eq=False)
class CaseColumns(Table):
    """The fields of `CaseReport`. NaN stands for None in a column of numbers."""

    id: Texts = column(object, "")
    outcome: Texts = column(object, None)
    verdict: Texts = column(object, "")
    reason: Texts = column(object, "")
    base: Floats = column(np.float64, np.nan)
    value: Floats = column(np.float64, np.nan)
    unit: Texts = column(object, None)
    change: Floats = column(np.float64, np.nan)
    kind: Texts = column(object, "test")
    op: Texts = column(object, None)
    params: Texts = column(object, None)
    """The JSON that declares them. Without it, they are those that the id names."""
    metric: Texts = column(object, None)
    noise: Floats = column(np.float64, np.nan)
    experimental: Flags = column(bool, False)
    finding: Texts = column(object, None)
    watched: Flags = column(bool, False)
    renamed_from: Texts = column(object, None)
    implementation: Texts = column(object, None)
    code: Texts = column(object, None)
    explanation: Texts = column(object, None)
    differences: Texts = column(object, None)
    """This and the next are what `nested_json` gives."""
    kernels: Texts = column(object, None)
    restarted: Flags = column(bool, False)
    """This one is a field of `CasePoint`."""

    rival: Texts = column(object, None)
    """This and the next four are the `standing`; None where there is none."""
    rival_value: Floats = column(np.float64, np.nan)
    ratio: Floats = column(np.float64, np.nan)
    runs_behind: Ints = column(np.int32, 0)
    rival_metric: Texts = column(object, None)

    has_roofline: Flags = column(bool, False)
    tflops: Floats = column(np.float64, np.nan)
    bandwidth_tbs: Floats = column(np.float64, np.nan)
    intensity: Floats = column(np.float64, np.nan)
    roof_key: Texts = column(object, None)
    bound: Texts = column(object, None)
    efficiency: Floats = column(np.float64, np.nan)
    above_roof: Texts = column(object, None)

    metrics: Ints = column(np.int32, 0, 2)
    """Where its rows in the `MetricColumns` start and stop."""

    def has_verdict(self, verdicts: Iterable[Verdict]) -> Flags:
        return among(self.verdict, verdicts)


@dataclass(eq=False)
class MetricColumns(Table):
    """The fields of `MetricChange`."""

    name: Texts = column(object, "")
    verdict: Texts = column(object, "")
    base: Floats = column(np.float64, np.nan)
    value: Floats = column(np.float64, np.nan)
    unit: Texts = column(object, "")
    change: Floats = column(np.float64, np.nan)


_NESTED = ("differences", "kernels")
_PLAIN = (CaseReport.model_fields.keys() & CaseColumns.__dataclass_fields__) - {"params", "metrics", *_NESTED}
"""The fields that are a column as they are."""
_STANDING = {
    "rival": "rival",
    "rival_value": "value",
    "ratio": "ratio",
    "runs_behind": "runs_behind",
    "rival_metric": "metric",
}


def nested_json(items: Sequence[Difference] | Sequence[KernelPair]) -> str | None:
    return to_json(items).decode() if items else None


@dataclass(frozen=True, eq=False)
class CaseList(Sequence[CaseReport]):
    """Each item is made when it is asked for, so changing one does not change the list."""

    columns: CaseColumns = field(default_factory=CaseColumns)
    metrics: MetricColumns = field(default_factory=MetricColumns)

    @classmethod
    def of(cls, cases: Sequence[CaseReport]) -> Self:
        columns = CaseColumns.blank(len(cases))
        for name in _PLAIN:
            getattr(columns, name)[:] = [getattr(case, name) for case in cases]
        columns.params[:] = [orjson.dumps(case.params).decode() for case in cases]
        for name in _NESTED:
            getattr(columns, name)[:] = [nested_json(getattr(case, name)) for case in cases]
        ranked = np.array([case.standing is not None for case in cases], bool)
        for name, inner in _STANDING.items():
            getattr(columns, name)[ranked] = [getattr(case.standing, inner) for case in cases if case.standing]
        columns.has_roofline[:] = [case.roofline is not None for case in cases]
        for name in Roofline.model_fields:
            values = [getattr(case.roofline, name) for case in cases if case.roofline]
            getattr(columns, name)[columns.has_roofline] = values
        changes = [change for case in cases for change in case.metrics]
        metrics = MetricColumns.blank(len(changes))
        for name, values in vars(metrics).items():
            values[:] = [getattr(change, name) for change in changes]
        owners = np.repeat(np.arange(len(cases)), [len(case.metrics) for case in cases])
        return cls.joining(columns, metrics, owners)

    @classmethod
    def joining(cls, columns: CaseColumns, metrics: MetricColumns, owners: Ints) -> Self:
        """The list of these cases, with each row of `metrics` given to the case that `owners` names."""
        counts = np.bincount(owners, minlength=len(columns))
        columns.metrics[:, 1] = np.cumsum(counts)
        columns.metrics[:, 0] = columns.metrics[:, 1] - counts
        return cls(columns, metrics.take(np.argsort(owners, kind="stable")))

    def __len__(self) -> int:
        return len(self.columns)

    @overload
    def __getitem__(self, index: int) -> CaseReport: ...
    @overload
    def __getitem__(self, index: slice) -> "CaseList": ...
    def __getitem__(self, index: int | slice) -> "CaseReport | CaseList":
        if isinstance(index, slice):
            return CaseList(self.columns.view(index), self.metrics)
        return next(iter(self.take(np.array([index]))))

    def __iter__(self) -> Iterator[CaseReport]:
        for batch in self._batches():
            yield from _reports().validate_json(b"[%s]" % batch)

    def take(self, rows: Ints | Flags) -> "CaseList":
        return CaseList(self.columns.take(rows), self.metrics)

    def with_ids(self, ids: Iterable[str]) -> "CaseList":
        return self.take(among(self.columns.id, ids))

    def rows_of_metric(self, name: str) -> Ints:
        """Each case's first row of this name in `metrics`, or -1."""
        named = np.append(np.flatnonzero(self.metrics.name == name), len(self.metrics))
        start, stop = self.columns.metrics.T
        rows = named[np.searchsorted(named, start)]
        return np.where(rows < stop, rows, -1)

    def json_pieces(self) -> Iterator[bytes]:
        """The items of the JSON array, in pieces that are to be written one after another."""
        for number, batch in enumerate(self._batches()):
            yield from (b",", batch) if number else (batch,)

    def to_bytes(self) -> bytes:
        layouts, arrays = zip(*(table.encode() for table in (self.columns, self.metrics)), strict=True)
        return codec.encode({"tables": layouts}, chain(*arrays))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        decoder = codec.Decoder(data)
        columns, metrics = decoder.header["tables"]
        return cls(CaseColumns.decode(columns, decoder), MetricColumns.decode(metrics, decoder))

    def _batches(self) -> Iterator[bytes]:
        for start in range(0, len(self), _BATCH):
            yield _case_objects(self.columns.view(slice(start, start + _BATCH)), self.metrics)


@cache
def _reports() -> TypeAdapter[list[CaseReport]]:
    return TypeAdapter(list[CaseReport])


Cells = list[bytes] | bytes
"""The JSON of each row's value, or of the one value that all rows have."""


def _case_objects(cases: CaseColumns, metrics: MetricColumns) -> bytes:
    """The cases' JSON, with every field of a `CaseReport`. It is written a column at a time, without a dict a case."""
    fields = {name: _cells(getattr(cases, name)) for name in _PLAIN}
    fields["params"] = list(map(params_json, cases.id.tolist(), cases.kind.tolist(), cases.params.tolist()))
    for name in _NESTED:
        texts = getattr(cases, name).tolist()
        fields[name] = [text.encode() if text else b"[]" for text in texts] if any(texts) else b"[]"
    fields["standing"] = _optional_objects(cases, cases.rival.astype(bool), _STANDING)
    fields["roofline"] = _optional_objects(cases, cases.has_roofline, {name: name for name in Roofline.model_fields})
    fields["metrics"] = _metric_lists(cases, metrics)
    return _objects({name: fields[name] for name in CaseReport.model_fields}, len(cases), b",")


def _optional_objects(cases: CaseColumns, present: Flags, keys: dict[str, str]) -> Cells:
    """Objects of these columns, each under its key, and null for the cases that are not `present`."""
    if not (count := int(present.sum())):
        return b"null"
    objects = np.array([b"null"], object).repeat(len(cases))
    fields = {key: _cells(getattr(cases, name)[present]) for name, key in keys.items()}
    objects[present] = np.fromiter(_objects(fields, count, b"\n").split(b"\n"), object, count)
    return list(objects.tolist())


def _metric_lists(cases: CaseColumns, metrics: MetricColumns) -> Cells:
    counts = cases.metrics[:, 1] - cases.metrics[:, 0]
    if not counts.any():
        return b"[]"
    listed = metrics.take(np.repeat(cases.metrics[:, 1] - np.cumsum(counts), counts) + np.arange(counts.sum()))
    fields = {name: _cells(values) for name, values in vars(listed).items()}
    changes = iter(_objects(fields, len(listed), b"\n").split(b"\n"))
    return [b"[%s]" % b",".join(islice(changes, count)) if count else b"[]" for count in counts.tolist()]


def _objects(fields: dict[str, Cells], rows: int, separator: bytes) -> bytes:
    """An object for each row, of which there is at least one. What lies between two cells that vary is one piece."""
    between, varying = [b"{"], []
    for place, (key, cells) in enumerate(fields.items()):
        between[-1] += b'%s"%s":' % (b"," if place else b"", key.encode())
        if isinstance(cells, bytes):
            between[-1] += cells
        else:
            varying.append(cells)
            between.append(b"")
    row = [b""] * (2 * len(varying) + 1)
    row[::2] = *between[:-1], between[-1] + b"}" + separator
    pieces = row * rows
    for place, cells in enumerate(varying):
        pieces[2 * place + 1 :: len(row)] = cells
    pieces[-1] = pieces[-1].removesuffix(separator)
    return b"".join(pieces)


def _cells(values: NDArray[Any]) -> Cells:
    """Of a column that has rows. A number that is not finite is null."""
    if values.dtype != object:
        if (data := values.tobytes()) == data[: values.itemsize] * len(values):
            return orjson.dumps(values[0].item())
        return orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
    texts = values.tolist()
    if texts[0] == texts[-1] and texts.count(texts[0]) == len(texts):
        return orjson.dumps(texts[0])
    # Indented, each text has a line of its own.
    return orjson.dumps(texts, option=orjson.OPT_INDENT_2)[4:-2].split(b",\n  ")
