"""The background work of notifications. Each kind of receiver has its own task, so a slow one delays no other."""

from functools import partial

from nightbench_service.notifications import github_requests, news, pull_requests
from nightbench_service.notifications.delivery import deliver
from nightbench_service.outbox import Handler, deliver_due
from nightbench_service.periodic import PeriodicTask

_HANDLERS: dict[str, dict[str, Handler]] = {
    "news": news.HANDLERS,
    "webhooks": {"webhook": deliver},
    "mail": {"email": deliver},
    "github": {
        github_requests.TOPIC: github_requests.carry_out,
        pull_requests.TOPIC: pull_requests.update,
        "pull_request_job": pull_requests.update_for_job,
    },
}

PERIODIC_TASKS = [
    PeriodicTask(name, 1, partial(deliver_due, handlers=handlers)) for name, handlers in _HANDLERS.items()
]
