"""GitHub's webhook."""

from typing import Annotated

from fastapi import APIRouter, Header, Request
from fastapi.concurrency import run_in_threadpool

from nightbench_schemas.github import WebhookReceipt
from nightbench_service.api.dependencies import Anybody, ServiceDep
from nightbench_service.notifications.github_events import receive

router = APIRouter(tags=["github"])

_BODY = {"requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}}


# The signature stands in for a token. It covers the bytes as they came, so the body is not parsed here.
@router.post("/github/webhook", status_code=202, openapi_extra=_BODY)
async def receive_github_event(
    request: Request,
    service: ServiceDep,
    _: Anybody,
    event: Annotated[
        str, Header(alias="X-GitHub-Event", examples=["pull_request"], description="The kind of event.")
    ] = "",
    signature: Annotated[
        str, Header(alias="X-Hub-Signature-256", description="GitHub's HMAC of the body under the webhook's secret.")
    ] = "",
) -> WebhookReceipt:
    """Takes `pull_request` and `issue_comment` events for the projects that name the repository. Safe to repeat."""
    return await run_in_threadpool(receive, service, event, signature, await request.body())
