"""Requests to the service: its address and token, retries, and its refusals as errors."""

import os
import random
import ssl
from functools import partial
from typing import Any, Self

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from nightbench.workflow_token import WorkflowAuth, WorkflowTokenError
from nightbench_schemas.errors import NightbenchError

DEFAULT_RETRIES = 5
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 60.0
_TURNED_AWAY = (429, 503)
_PASSING_FAULTS = (408, 500, 502, 504, *_TURNED_AWAY)


class ServiceError(NightbenchError):
    """The service refused a request, or did not answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status; None when there was no answer."""

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status is None or self.status >= 500 or self.status in _PASSING_FAULTS


class Transport:
    """A connection. What is not given comes from NIGHTBENCH_URL, NIGHTBENCH_TOKEN and NIGHTBENCH_RETRIES.

    A GitHub Actions job that has no token at all uses its OIDC token.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, retries: int | None = None, timeout: float = 300
    ) -> None:
        self.url = _address(url or os.environ.get("NIGHTBENCH_URL", ""))
        self.retries = _configured_retries() if retries is None else retries
        anonymous = token == ""
        token = (os.environ.get("NIGHTBENCH_TOKEN", "") if token is None else token).strip()
        if not (token.isascii() and token.isprintable()):
            raise NightbenchError("NIGHTBENCH_TOKEN holds characters that no token has")
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"} if token else None,
            auth=None if token or anonymous else WorkflowAuth.of_this_job(self.url),
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            # Loading the trusted certificates is a tenth of a short command, and plain HTTP has no use for them.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if self.url.startswith("http://") else True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, *, repeatable: bool | None = None, **options: Any) -> httpx.Response:
        """Sends a request to `path` under `/api/v1`, and returns a successful answer or raises `ServiceError`.

        `options` are httpx's: `params` (None values are left out), `json`, `data`, `files`, `headers`, `timeout`.
        A `repeatable` request, by default any but a POST, is tried again after every passing fault; the others only
        when the service cannot have acted on them.
        """
        repeatable = method.upper() != "POST" if repeatable is None else repeatable
        if options.get("params"):
            options["params"] = {name: value for name, value in options["params"].items() if value is not None}
        retrying = Retrying(
            retry=retry_if_exception(partial(_worth_retrying, repeatable=repeatable)),
            stop=stop_after_attempt(self.retries + 1),
            wait=_pause,
            reraise=True,
        )
        try:
            return retrying(lambda: self._http.request(method, path, **options).raise_for_status())
        except httpx.RequestError as error:
            raise ServiceError(f"no answer from {self.url}: {error or type(error).__name__}") from error
        except httpx.HTTPStatusError as error:
            raise self._refusal(error.response) from None

    def _refusal(self, response: httpx.Response) -> ServiceError:
        status = response.status_code
        try:
            message = str(response.json()["detail"])
        except (ValueError, KeyError, TypeError):
            message = f"{self.url} answered {status} {response.reason_phrase} to {response.url.path}"
        if response.has_redirect_location:
            message += f"; it leads to {response.headers['location']}, so check NIGHTBENCH_URL"
        elif status in (401, 403, 404) and "authorization" not in self._http.headers:
            message += f" (NIGHTBENCH_TOKEN is not set{self._about_the_job()})"
        return ServiceError(message, status)

    def _about_the_job(self) -> str:
        if self._http.auth:
            return ", so the job's OIDC token was sent, which counts in projects that trust its repository"
        return ", and the job lacks the permission `id-token: write`" if os.environ.get("GITHUB_ACTIONS") else ""


def _worth_retrying(error: BaseException, *, repeatable: bool) -> bool:
    if isinstance(error, WorkflowTokenError):
        return error.transient
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (_PASSING_FAULTS if repeatable else _TURNED_AWAY)
    return isinstance(error, httpx.RequestError if repeatable else httpx.ConnectError | httpx.ConnectTimeout)


def _pause(state: RetryCallState) -> float:
    """Exponential back-off, or the service's Retry-After if that is longer."""
    # The jitter keeps shards that failed together from coming back together.
    pause = _FIRST_PAUSE * 2.0 ** min(state.attempt_number - 1, 7) * random.uniform(0.75, 1.25)
    error = state.outcome.exception() if state.outcome else None
    asked = error.response.headers.get("retry-after", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return min(max(pause, float(asked) if asked.isdecimal() else 0), _LONGEST_PAUSE)


def _address(url: str) -> str:
    if not url:
        raise NightbenchError("no service is named: set NIGHTBENCH_URL, or give --url")
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL as error:
        raise NightbenchError(f"the service's address is not valid: {error}") from error
    if parsed.userinfo:
        raise NightbenchError("the service's address must hold no user or password; set NIGHTBENCH_TOKEN instead")
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise NightbenchError(f"the service's address must start with http:// or https://, and is {url!r}")
    return url.strip().rstrip("/").removesuffix("/api/v1")


def _configured_retries() -> int:
    text = os.environ.get("NIGHTBENCH_RETRIES") or str(DEFAULT_RETRIES)
    if not text.isdecimal():
        raise NightbenchError(f"NIGHTBENCH_RETRIES must be a whole number, and is {text!r}")
    return int(text)
