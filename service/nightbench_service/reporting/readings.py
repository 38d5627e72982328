"""A run's readings in every metric."""

import numpy as np

from nightbench_schemas.api import Page
from nightbench_schemas.base import Model, Name, Text
from nightbench_schemas.metrics import Metric
from nightbench_schemas.readings import Reading
from nightbench_service.db.paging import Paging
from nightbench_service.history.reading_tables import require_metric
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.reports import get_compact, get_table
from nightbench_service.service import Service
from nightbench_verdicts.columns import Ints
from nightbench_verdicts.reading_table import TIME, ReadingTable


class ReadingFilter(Model):
    op: Text | None = None
    """Only this op's cases."""
    metric: Name | None = None
    """Only this metric, which must be another than time."""


def list_readings(
    service: Service, project: StoredProject, run_id: int, wanted: ReadingFilter, paging: Paging
) -> Page[Reading]:
    table = get_table(service, project, run_id)
    require_metric([table], wanted.metric)
    metrics: dict[str | None, Metric] = dict([(None, TIME), *table.metrics.items()])
    names = [wanted.metric] if wanted.metric else list(metrics)
    values = np.column_stack([table.column(metric) for metric in names])
    read = ~np.isnan(values) & (True if wanted.op is None else (table.cases.op == wanted.op)[table.rows.case, None])
    found = np.concatenate(
        [_by_case(table, np.flatnonzero(one)) + place * len(one) for place, one in enumerate(read.T)]
    )
    page, following = paging.slice(range(len(found)))
    places, rows = np.divmod(found[page], len(table.rows) or 1)
    cases = table.cases.take(table.rows.case[rows])
    shown = get_compact(service, project, run_id).cases.with_ids(cases.id)
    params = {case.id: case.params for case in shown}
    items = [
        Reading(
            case=case,
            op=op,
            params=params[case],
            rival=table.rows.name[row] or None,
            metric=names[place],
            unit=metrics[names[place]].unit,
            value=values[row, place],
        )
        for case, op, row, place in zip(cases.id, cases.op, rows.tolist(), places.tolist(), strict=True)
    ]
    return Page(items=items, next=following)


def _by_case(table: ReadingTable, rows: Ints) -> Ints:
    """These rows with those of each case together, where its first one stands."""
    _, first, case = np.unique(table.rows.case[rows], return_index=True, return_inverse=True)
    return rows[np.argsort(first[case], kind="stable")]
