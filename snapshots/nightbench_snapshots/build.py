"""Making a snapshot, one case at a time."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import fields

from nightbench_schemas.base import CaseKind, Outcome
from nightbench_schemas.meta import Commit, Meta
from nightbench_schemas.snapshot import Cases, Snapshot
from nightbench_snapshots.columns.attempts import collapse
from nightbench_snapshots.columns.collisions import Places, Relation
from nightbench_snapshots.columns.readings import ReadingsBuilder
from nightbench_snapshots.columns.rounding import Rounding
from nightbench_snapshots.columns.values import Value
from nightbench_snapshots.parsing.text import MAX_DETAILS, MAX_MESSAGE, case_id, plain


class SnapshotBuilder:
    """Collects cases, and splits their `<implementation>_<metric>` properties into readings.

    Adding an id again adds an attempt of that case. Attempts that cannot be of one thing, such as two passes with
    different times, make the snapshot incomplete. A time given as a number is exact; one given as text has the
    rounding that its digits and those of the other times show.
    """

    def __init__(self) -> None:
        self.attempts = Cases()
        """A row for each call of `add`. A reader may amend what it only learns later."""
        self._readings = ReadingsBuilder()
        self._origins: dict[str, int] = {}
        self._origin_of_row: list[int] = []

    def declare(self, metrics: Collection[str]) -> None:
        """Names users' own metrics, so that `p99_latency_ms` is not taken for the latency of a rival `p99`."""
        self._readings.declared = {*self._readings.declared, *metrics}

    def add(
        self,
        id: str,
        kind: CaseKind,
        outcome: Outcome,
        *,
        seconds: float | None = None,
        message: str = "",
        details: str = "",
        flaky: bool = False,
        properties: Mapping[str, Value] | tuple[Sequence[str], Sequence[Value]] | None = None,
        origin: str = "",
    ) -> None:
        """Adds an attempt. `properties` is a mapping or, as names can repeat in a file, the names and the values.

        `origin` names the part of a file that it is in, such as a suite. An attempt retries none from another origin.
        """
        self._origin_of_row.append(self._origins.setdefault(origin, len(self._origins)))
        rows = self.attempts
        if properties and not isinstance(properties, tuple):
            properties = list(properties), list(properties.values())
        rows.properties.append(self._readings.add(len(rows.id), *properties) if isinstance(properties, tuple) else {})
        rows.id.append(case_id(id))
        rows.kind.append(kind)
        rows.outcome.append(outcome)
        rows.flaky.append(flaky)
        rows.seconds.append(float(seconds) if seconds is not None and 0 <= seconds < math.inf else None)
        rows.message.append(message and plain(message, MAX_MESSAGE))
        rows.details.append(details and plain(details, MAX_DETAILS))

    def build(
        self, meta: Meta | None = None, commits: Iterable[Commit] = (), *, rounding: Rounding = "inferred"
    ) -> Snapshot:
        readings, warnings = self._readings.build(rounding)
        rows = Cases(*(copy(getattr(self.attempts, column.name)) for column in fields(Cases)))
        meta, places = meta or Meta(), Places(self._origin_of_row, list(self._origins), lambda *_: Relation.APART)
        cases, readings, collisions = collapse(rows, readings, places, {*self._readings.declared, *meta.metrics})
        for row, name, first, last, rival in self._readings.replaced:
            collisions.note(rows.id[row], name, (first, ""), (last, ""), rival=rival)
        warnings += collisions.warnings()
        return Snapshot(meta, cases, readings, list(commits), warnings=warnings, incomplete=collisions.incomplete())
