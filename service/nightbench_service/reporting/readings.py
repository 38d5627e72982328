"""A run's readings in every metric."""

from nightbench_schemas.api import Page
from nightbench_schemas.base import Model, Name, Text
from nightbench_schemas.metrics import Metric
from nightbench_schemas.readings import Reading
from nightbench_service.db.paging import Paging
from nightbench_service.history.reading_tables import require_metric
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.reports import get_compact, get_table
from nightbench_service.service import Service
from nightbench_verdicts.reading_table import TIME


class ReadingFilter(Model):
    op: Text | None = None
    metric: Name | None = None
    """Only this metric, which must be another than time."""


def list_readings(
    service: Service, project: StoredProject, run_id: int, wanted: ReadingFilter, paging: Paging
) -> Page[Reading]:
    table = get_table(service, project, run_id)
    require_metric([table], wanted.metric)
    chosen = None if wanted.op is None else table.cases.op == wanted.op
    metrics: dict[str | None, Metric] = dict([(None, TIME), *table.metrics.items()])
    found = [
        (case, name, metric, value)
        for metric in ([wanted.metric] if wanted.metric else metrics)
        for case, readings in table.by_case(metric, chosen).items()
        for name, value in readings.items()
    ]
    rows, following = paging.slice(found)
    ops = dict(zip(table.cases.id, table.cases.op, strict=True))
    shown = get_compact(service, project, run_id).cases.with_ids(case for case, *_ in rows)
    params = {case.id: case.params for case in shown}
    items = [
        Reading(
            case=case,
            op=ops[case],
            params=params[case],
            rival=name or None,
            metric=metric,
            unit=metrics[metric].unit,
            value=value,
        )
        for case, name, metric, value in rows
    ]
    return Page(items=items, next=following)
