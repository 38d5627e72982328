"""The background work of the fleet."""

from nightbench_service.events import InvestigateRun
from nightbench_service.fleet.absences import watch_nights
from nightbench_service.fleet.investigations import advance_investigations, investigate_run
from nightbench_service.fleet.leases import Reaper
from nightbench_service.fleet.merge_bases import measure_merge_base
from nightbench_service.fleet.schedules import fire_schedules
from nightbench_service.fleet.waking import Waker
from nightbench_service.outbox import Handler, delivery_task
from nightbench_service.periodic import PeriodicTask
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service


def _follow_run(service: Service, project: StoredProject, event: InvestigateRun) -> None:
    investigate_run(service, project, event)
    measure_merge_base(service, project, event)


HANDLERS = [Handler(InvestigateRun, _follow_run)]


PERIODIC_TASKS: list[PeriodicTask] = [
    PeriodicTask("wake", 0.5, Waker()),
    delivery_task("investigate", 0.5, HANDLERS),
    PeriodicTask("investigations", 0.5, advance_investigations),
    PeriodicTask("schedules", 1, fire_schedules),
    PeriodicTask("leases", 1, Reaper()),
    PeriodicTask("nights", 10, watch_nights),
]
