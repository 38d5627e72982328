"""Requests to GitHub's REST API, by its rules for paging, redirects, rate limits and errors."""

import time
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception

from nightbench_publish.text import one_line
from nightbench_schemas.errors import NightbenchError

API_VERSION = "2022-11-28"
ATTEMPTS = 4
_MAX_REDIRECTS = 5
_SECONDARY_LIMIT_WAIT = 60.0
"""What GitHub asks for when a secondary rate limit names no time; it doubles with each further refusal."""


tls_context = cache(httpx.create_ssl_context)
"""Loading the certificates takes longer than most requests, and the service connects anew for each message."""


class GitHubError(NightbenchError):
    """GitHub refused a request, or did not answer."""

    def __init__(self, message: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status; None when there was no answer."""
        self.retry_after = retry_after
        """The seconds after which the same request may succeed; None when repeating it cannot help."""


class Rest:
    """One token's connection. It waits at most `max_wait` seconds for a request, and then raises `GitHubError`."""

    def __init__(self, api_url: str, token: str, max_wait: float, sleep: Callable[[float], None] = time.sleep) -> None:
        if not (token.isascii() and token.isprintable() and token.strip()):
            raise GitHubError("the GitHub token is empty, or holds characters that no token has")
        self.api_url = api_url.rstrip("/")
        self._max_wait = max_wait
        self._sleep = sleep
        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {token.strip()}",
            "User-Agent": "nightbench",
            "X-GitHub-Api-Version": API_VERSION,
        }
        # GitHub gives up on a request after 10 seconds.
        self._http = httpx.Client(headers=headers, timeout=30, verify=tls_context())

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: object = None, *, repeatable: bool = True) -> Any:
        """The JSON answer to one request.

        A request that is not `repeatable` is sent again only after a rate limit: GitHub may have carried out one that
        ended in a server error.
        """
        url = self.api_url + path if path.startswith("/") else path
        return _json(self._request(method, url, body, repeatable))

    def items(self, path: str) -> Iterator[Any]:
        """Every item of a list, page after page."""
        url: str | None = f"{self.api_url}{path}?per_page=100"
        while url:
            response = self._request("GET", url, None, repeatable=True)
            yield from _json(response)
            url = response.links.get("next", {}).get("url")

    def _request(self, method: str, url: str, body: object, repeatable: bool) -> httpx.Response:
        def worth_retrying(error: BaseException) -> bool:
            if not isinstance(error, GitHubError) or error.retry_after is None:
                return False
            return repeatable or error.status in (403, 429)

        retrying = Retrying(
            retry=retry_if_exception(worth_retrying),
            wait=_retry_after,
            stop=lambda state: (
                state.attempt_number == ATTEMPTS or state.idle_for + state.upcoming_sleep > self._max_wait
            ),
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(lambda: self._attempt(method, url, body, retrying.statistics["attempt_number"] - 1))

    def _attempt(self, method: str, url: str, body: object, attempt: int) -> httpx.Response:
        # httpx would turn a redirected POST into a GET, where GitHub means "repeat it there".
        for _ in range(_MAX_REDIRECTS):
            try:
                self._check_host(httpx.URL(url))
                response = self._http.request(method, url, json=body)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
                raise GitHubError(f"{self.api_url!r} is not the address of GitHub's API: {error}") from error
            except httpx.RequestError as error:
                raise GitHubError(f"no answer from {self.api_url}: {error}", retry_after=2.0**attempt) from error
            if response.is_success:
                return response
            if not response.has_redirect_location:
                raise _refusal(response, attempt)
            url = str(response.url.join(response.headers["location"]))
        raise GitHubError(f"GitHub keeps redirecting {method} {url}")

    def _check_host(self, url: httpx.URL) -> None:
        home = httpx.URL(self.api_url)
        if (url.scheme, url.netloc) != (home.scheme, home.netloc):
            raise GitHubError(f"GitHub's answer leads to another host, {url.host}, which is not sent the token")


def _retry_after(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return (error.retry_after or 0) if isinstance(error, GitHubError) else 0


def _json(response: httpx.Response) -> Any:
    try:
        return response.json() if response.content else None
    except ValueError:
        raise GitHubError(
            f"{response.url} did not answer with JSON; GitHub Enterprise Server's API address ends in /api/v3"
        ) from None


def _refusal(response: httpx.Response, attempt: int) -> GitHubError:
    cause = _cause(response)
    retry_after = None
    if response.is_server_error:
        retry_after = 2.0**attempt
    elif (retry_after := _rate_limit(response, cause, attempt)) is not None:
        cause += f" (try again in {retry_after:.0f} s)"
    elif response.status_code == 403 and (needed := response.headers.get("x-accepted-github-permissions")):
        cause += f" (the token needs {needed})"
    elif response.status_code == 404:
        cause += " (or the token cannot see it)"
    request = f"{response.request.method} {response.url.path}"
    return GitHubError(
        f"GitHub answered {response.status_code} to {request}: {cause}", response.status_code, retry_after
    )


def _cause(response: httpx.Response) -> str:
    try:
        document = response.json()
        parts = [str(document["message"])]
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase
    errors = document.get("errors") or []
    for error in errors if isinstance(errors, list) else [errors]:
        if isinstance(error, dict):
            error = error.get("message") or f"{error.get('field')} {error.get('code')}"
        parts.append(str(error))
    return one_line(": ".join(parts))


def _rate_limit(response: httpx.Response, cause: str, attempt: int) -> float | None:
    """How long a rate limit lasts; None when the refusal is not one."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(float(headers["x-ratelimit-reset"]) - _server_time(response), 0) + 1
    if response.status_code == 429 or "rate limit" in cause.lower():
        return _SECONDARY_LIMIT_WAIT * 2.0**attempt
    return None


def _server_time(response: httpx.Response) -> float:
    """GitHub's clock, which the reset time is read against: this machine's may be wrong."""
    try:
        return parsedate_to_datetime(response.headers.get("date", "")).timestamp()
    except ValueError:
        return time.time()
