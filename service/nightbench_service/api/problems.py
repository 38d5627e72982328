"""Every error, as an RFC 9457 problem document."""

import errno
import logging
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from nightbench_schemas.api import Problem
from nightbench_schemas.errors import NightbenchError
from nightbench_service.errors import ServiceError, ThrottledError, UnavailableError, describe_faults
from nightbench_snapshots.errors import LimitError

MEDIA_TYPE = "application/problem+json"
Renderer = Callable[[Request, Problem], Response]

_FULL_DISK = "The service's disk is full. Nothing of this request was stored; send it again once there is room."
_SOON = {"Retry-After": "5"}
_log = logging.getLogger(__name__)


def problem_response(request: Request, problem: Problem) -> Response:
    return Response(problem.model_dump_json(), problem.status, media_type=MEDIA_TYPE)


def error_response(request: Request, error: BaseException, render: Renderer) -> Response:
    status, detail, headers = _explain(error)
    detail = detail.encode(errors="replace").decode()
    response = render(request, Problem(title=HTTPStatus(status).phrase, status=status, detail=detail))
    response.headers.update(headers)
    if status == 405:
        response.headers["Allow"] = _allowed(request)
    return response


def answer_errors(app: FastAPI, render: Renderer = problem_response) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return error_response(request, error, render)

    expected = (NightbenchError, RequestValidationError, HTTPException, OperationalError, PoolTimeoutError, OSError)
    for kind in (*expected, ClientDisconnect, Exception):
        app.add_exception_handler(kind, handle)


def document_errors(schema: dict[str, Any]) -> None:
    """Replaces FastAPI's own description of errors in an OpenAPI document."""
    models = schema.setdefault("components", {}).setdefault("schemas", {})
    models.pop("HTTPValidationError", None)
    models.pop("ValidationError", None)
    models["Problem"] = Problem.model_json_schema(mode="serialization")
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for operations in schema["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "Refused; `detail` says why.", "content": content}
            operation["responses"]["5XX"] = {"description": "The service is at fault; try again.", "content": content}


def _allowed(request: Request) -> str:
    """Starlette names only the methods of the first route with this path."""
    return ", ".join(
        method
        for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
        if any(route.matches({**request.scope, "method": method})[0] is Match.FULL for route in request.app.routes)
    )


def _explain(error: BaseException) -> tuple[int, str, Mapping[str, str]]:
    if isinstance(error, ThrottledError):
        return error.status, str(error), {"Retry-After": str(error.retry_after)}
    if isinstance(error, UnavailableError):
        return error.status, str(error), _SOON
    if isinstance(error, ServiceError):
        return error.status, str(error), {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
    if isinstance(error, NightbenchError):
        return 413 if isinstance(error, LimitError) else 422, str(error), {}
    if isinstance(error, RequestValidationError):
        return 422, describe_faults(error.errors()), {}
    if isinstance(error, HTTPException):
        return error.status_code, error.detail, error.headers or {}
    if isinstance(error, ClientDisconnect):
        _log.info("a client went away before it had sent all of its request")
        return 400, "The request was cut off.", {}
    _log.error("a request failed: %s", error, exc_info=error if isinstance(error, OSError) else None)
    if _is_full_disk(error):
        return 507, _FULL_DISK, {}
    if isinstance(error, OperationalError | PoolTimeoutError):
        return 503, "The database cannot be reached or written just now. Try again.", _SOON
    return 500, "The service failed; its log has the cause.", {}


def _is_full_disk(error: BaseException) -> bool:
    if isinstance(error, OperationalError):
        code = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None)
        return code in ("SQLITE_FULL", "53100")
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
