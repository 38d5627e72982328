"""The OIDC token of a GitHub Actions job, which takes the place of a stored token."""

import os
import time
from collections.abc import Generator

import httpx

from nightbench_schemas.errors import NightbenchError

# A token can be valid for as little as five minutes, and a gate may wait for an hour.
_KEPT_SECONDS = 60


class WorkflowTokenError(NightbenchError):
    """GitHub gave no token. The request that needed it was not sent."""

    def __init__(self, cause: str, *, transient: bool) -> None:
        super().__init__(f"GitHub gave this job no OIDC token: {cause}")
        self.transient = transient


class WorkflowAuth(httpx.Auth):
    """Sends the token with writes, and with reads once one has been refused without it.

    So a job that has `id-token: write` for some other purpose still reads a public project that trusts no repository.
    """

    def __init__(self, request_url: str, request_token: str, audience: str) -> None:
        self._request_url = httpx.URL(request_url).copy_set_param("audience", audience)
        self._request_headers = {"Authorization": f"Bearer {request_token}"}
        self._token, self._fetched_at = "", 0.0
        self._reads_need_it = False

    @classmethod
    def of_this_job(cls, service_url: str) -> "WorkflowAuth | None":
        """None unless this is a job with the permission `id-token: write`."""
        url, token = (os.environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{name}") for name in ("URL", "TOKEN"))
        audience = (os.environ.get("NIGHTBENCH_PUBLIC_URL") or service_url).rstrip("/")
        return cls(url, token, audience) if url and token else None

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if request.method == "GET" and not self._reads_need_it:
            response = yield request
            if response.status_code not in (401, 404):
                return
        request.headers["Authorization"] = f"Bearer {self._current_token()}"
        response = yield request
        self._reads_need_it |= response.is_success

    def _current_token(self) -> str:
        if not self._token or time.monotonic() - self._fetched_at > _KEPT_SECONDS:
            self._token, self._fetched_at = self._fetch(), time.monotonic()
        return self._token

    def _fetch(self) -> str:
        try:
            response = httpx.get(self._request_url, headers=self._request_headers, timeout=30)
        except httpx.RequestError as error:
            raise WorkflowTokenError(str(error) or type(error).__name__, transient=True) from error
        if not response.is_success:
            transient = response.is_server_error or response.status_code == 429
            raise WorkflowTokenError(f"it answered {response.status_code}", transient=transient)
        try:
            return str(response.json()["value"])
        except (ValueError, KeyError, TypeError):
            raise WorkflowTokenError("its answer holds none", transient=False) from None
