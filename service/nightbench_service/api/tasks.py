"""What a service process does beside answering requests."""

from nightbench_service.auth.last_use import store_uses
from nightbench_service.deletion.records import purge
from nightbench_service.fleet import tasks as fleet
from nightbench_service.history.replay import refresh_all
from nightbench_service.maintenance.retention import apply_retention
from nightbench_service.notifications import tasks as notifications
from nightbench_service.outbox import prune_outbox
from nightbench_service.periodic import PeriodicTask

PERIODIC_TASKS: list[PeriodicTask] = [
    PeriodicTask("replay", 1, refresh_all),
    PeriodicTask("outbox", 600, prune_outbox),
    PeriodicTask("purge", 60, purge),
    PeriodicTask("retention", 600, apply_retention),
    PeriodicTask("last uses", 60, store_uses),
    *fleet.PERIODIC_TASKS,
    *notifications.PERIODIC_TASKS,
]
