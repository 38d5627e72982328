"""Which parts of the service a project makes use of."""

from typing import Literal

from sqlalchemy import ColumnElement, bindparam, exists, select

from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.tables import JobRow, RunRow, TriageRow, WorkerRow
from nightbench_service.db.tables.fleet import ANY_PROJECT
from nightbench_service.history.contents import Contents, holds
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

Feature = Literal["runs", "benchmarks", "rivals", "work", "compile_times", "fleet", "triage"]

_PROJECT = bindparam("project", type_=RunRow.project_id.type)
_RUN = exists().where(RunRow.project_id == _PROJECT)
_IN_USE: dict[Feature, ColumnElement[bool]] = {
    "runs": _RUN,
    "benchmarks": _RUN.where(holds(Contents.BENCHMARKS)),
    "rivals": _RUN.where(holds(Contents.RIVALS)),
    "work": _RUN.where(holds(Contents.WORK)),
    "compile_times": _RUN.where(holds(Contents.COMPILE_TIMES)),
    "fleet": exists().where(JobRow.project_id == _PROJECT)
    | exists().where((WorkerRow.scope == ANY_PROJECT) | (WorkerRow.scope == _PROJECT)),
    "triage": exists().where(TriageRow.project_id == _PROJECT),
}
_QUERY = PreparedSelect(select(*_IN_USE.values()))


def features_in_use(service: Service, project: StoredProject) -> set[Feature]:
    """Any run of a history counts, so that one broken night takes nothing away. This waits for no replay."""
    with service.database.read() as connection:
        [found] = _QUERY.all(connection, project=project.id)
    return {feature for feature, in_use in zip(_IN_USE, found, strict=True) if in_use}
