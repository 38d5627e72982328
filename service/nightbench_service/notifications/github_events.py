"""GitHub's webhook: a signed event is read into a request, which waits in the outbox so that the answer is at once."""

import hashlib
import hmac
import re
from typing import Any
from urllib.parse import parse_qs

import orjson
from pydantic import ValidationError

from nightbench_schemas.github import WebhookReceipt
from nightbench_service.errors import ForbiddenError, InvalidError, describe_faults
from nightbench_service.notifications.github_requests import Request
from nightbench_service.notifications.merge_groups import MergeGroup
from nightbench_service.outbox import enqueue
from nightbench_service.projects import all_projects
from nightbench_service.service import Service

_COMMAND = re.compile(r"^ {0,3}@nightbench[ \t]+run(?:[ \t]+([0-9a-f]{7,64}))?[ \t.!]*\r?$", re.I | re.M | re.ASCII)
# A command in a code block or an HTML comment is being talked about, and is not given.
_QUOTED = re.compile(r"^ {0,3}(```|~~~).*?(^ {0,3}\1|\Z)|<!--.*?(-->|\Z)", re.DOTALL | re.MULTILINE)
_PULL_ACTIONS = {"labeled": "label", "synchronize": "push", "reopened": "push", "closed": "close"}


def receive(service: Service, event: str, signature: str, body: bytes) -> WebhookReceipt:
    check_signature(service, signature, body)
    try:
        # A webhook's content type can be set to a form, which holds the JSON as `payload`.
        payload = orjson.loads(parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body)
        request = _read(event, payload)
        repository = payload["repository"]["full_name"].lower() if request else None
    except ValidationError as error:
        raise InvalidError(f"the {event} event: {describe_faults(error.errors())}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InvalidError(f"the body is not a {event!r} event as GitHub sends it") from None
    if request is None:
        return WebhookReceipt(queued=0)
    # The signature covers the body and not the delivery's id, so only the body can tell a repeated delivery.
    key, label = hashlib.sha256(body).hexdigest(), None
    if isinstance(request, Request):
        request.key, label = key, request.label if request.action == "label" else None
    with service.database.write() as connection:
        projects = [
            project
            for project in all_projects(connection)
            if (project.settings.github.repository or "").lower() == repository
            and label in (None, project.settings.github.label.lower())
        ]
        for project in projects:
            enqueue(connection, project.id, key, request)
    return WebhookReceipt(queued=len(projects))


def check_signature(service: Service, signature: str, body: bytes) -> None:
    secret = service.config.github_webhook_secret
    if secret is None:
        raise ForbiddenError("this service takes no events until NIGHTBENCH_GITHUB_WEBHOOK_SECRET is set")
    expected = "sha256=" + hmac.new(secret.get_secret_value().encode(), body, hashlib.sha256).hexdigest()
    if not hmac.compare_digest(expected.encode(), signature.encode(errors="replace")):
        raise ForbiddenError("X-Hub-Signature-256 is not this body's signature with the webhook's secret")


def _read(event: str, payload: dict[str, Any]) -> Request | MergeGroup | None:
    if event == "merge_group":
        group = payload["merge_group"]
        branch, sender = group["head_ref"].removeprefix("refs/heads/"), payload["sender"]["login"]
        return MergeGroup(branch=branch, commit=group["head_sha"], base=group["base_sha"], sender=sender)
    if event == "pull_request" and (action := _PULL_ACTIONS.get(payload["action"])):
        values = {"action": action, "pr": payload["number"], "commit": payload["pull_request"]["head"]["sha"]}
        values |= {"label": (payload.get("label") or {}).get("name", "").lower(), "before": payload.get("before")}
        return Request.model_validate(values | {"sender": payload["sender"]["login"]})
    # Anyone with write access can edit a comment and its author stays, so only a new one counts.
    if event == "issue_comment" and payload["action"] == "created" and payload["issue"].get("pull_request"):
        comment = payload["comment"]
        if command := _COMMAND.search(_QUOTED.sub("", comment["body"] or "")):
            values = {"action": "comment", "pr": payload["issue"]["number"], "commit": command[1]}
            return Request.model_validate(values | {"sender": payload["sender"]["login"], "at": comment["created_at"]})
    return None
