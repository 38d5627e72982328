"""The background work of notifications. Each kind of receiver has its own task, so a slow one delays no other."""

from functools import partial
from typing import Any

from nightbench_service.events import PullRequestJobChanged, UpdatePullRequest
from nightbench_service.notifications import github_requests, news, pull_requests
from nightbench_service.notifications.delivery import EmailDelivery, WebhookDelivery, deliver
from nightbench_service.outbox import Handler, deliver_due
from nightbench_service.periodic import PeriodicTask

_HANDLERS: dict[str, list[Handler[Any]]] = {
    "news": news.HANDLERS,
    "webhooks": [Handler(WebhookDelivery, deliver)],
    "mail": [Handler(EmailDelivery, deliver)],
    "github": [
        Handler(github_requests.Request, github_requests.carry_out),
        Handler(UpdatePullRequest, pull_requests.update),
        Handler(PullRequestJobChanged, pull_requests.update_for_job),
    ],
}

PERIODIC_TASKS = [
    PeriodicTask(name, 1, partial(deliver_due, handlers=handlers)) for name, handlers in _HANDLERS.items()
]
