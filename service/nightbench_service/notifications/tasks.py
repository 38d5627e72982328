"""The background work of notifications. Each kind of receiver has its own task, so a slow one delays no other."""

from typing import Any

from nightbench_service.events import PullRequestJobChanged, UpdatePullRequest
from nightbench_service.notifications import github_requests, merge_groups, news, pull_requests
from nightbench_service.notifications.delivery import EmailDelivery, WebhookDelivery, deliver
from nightbench_service.outbox import Handler, delivery_task

_WEBHOOKS = [Handler(WebhookDelivery, deliver)]
_MAIL = [Handler(EmailDelivery, deliver)]
_GITHUB: list[Handler[Any]] = [
    Handler(github_requests.Request, github_requests.carry_out),
    Handler(merge_groups.MergeGroup, merge_groups.follow),
    Handler(UpdatePullRequest, pull_requests.update),
    Handler(PullRequestJobChanged, pull_requests.update_for_job),
]
HANDLERS: list[Handler[Any]] = [*news.HANDLERS, *_WEBHOOKS, *_MAIL, *_GITHUB]

PERIODIC_TASKS = [
    delivery_task("news", 1, news.HANDLERS),
    delivery_task("webhooks", 1, _WEBHOOKS, by="address_id"),
    delivery_task("mail", 1, _MAIL),
    delivery_task("github", 1, _GITHUB),
]
