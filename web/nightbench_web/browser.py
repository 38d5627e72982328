"""Browser sessions, protection against forged forms (CSRF), and the security headers of pages."""

import hashlib
import hmac
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nightbench_service.auth.access import Principal
from nightbench_service.auth.sessions import find_session
from nightbench_service.errors import ForbiddenError
from nightbench_service.service import Service

COOKIE = "nightbench_session"

# The one inline style that is allowed is the empty one, which Plotly makes and then fills through the CSSOM.
_EMPTY = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
PAGE_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY}; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
# A project's settings have a few fields for each of their rules, which can be hundreds.
_MOST_FIELDS = 20_000
_API_ROOTS = ("api", "healthz", "metrics", "openapi.json")


@dataclass(frozen=True)
class Session:
    secret: str
    principal: Principal

    @property
    def form_token(self) -> str:
        """The session's CSRF token. The session's secret cannot be recovered from it."""
        return hmac.new(self.secret.encode(), b"forms", hashlib.sha256).hexdigest()


def is_page(path: str) -> bool:
    return path.lstrip("/").partition("/")[0] not in _API_ROOTS


def session_of(request: Request) -> Session | None:
    session: Session | None = getattr(request.state, "session", None)
    return session


class SessionMiddleware:
    """Authenticates GET and HEAD requests by the session cookie. Writes must also pass `check_form`."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        secret = HTTPConnection(scope).cookies.get(COOKIE) if scope["type"] == "http" else None
        if not secret or scope["path"].startswith("/static/"):
            return await self._app(scope, receive, send)
        if principal := await run_in_threadpool(find_session, self._service, secret):
            state = scope.setdefault("state", {})
            state["session"] = Session(secret, principal)
            if scope["method"] in ("GET", "HEAD"):
                state["principal"] = principal

        async def send_private(message: Message) -> None:
            # A shared cache keeps away from answers to a bearer token by itself, but not from answers to a cookie.
            # And a browser would show a page that it has stored on Back, without asking, after the session has ended.
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "no-store"
            await send(message)

        return await self._app(scope, receive, send_private)


class DropBlankParamsMiddleware:
    """Removes empty query parameters from requests for pages, because forms send unset fields as `name=`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and is_page(scope["path"]):
            pairs = scope["query_string"].split(b"&")
            scope["query_string"] = b"&".join(pair for pair in pairs if pair.partition(b"=")[2])
        await self._app(scope, receive, send)


async def check_form(request: Request, service: Service) -> None:
    """Refuses a form from another site. A form with the session's CSRF token acts as the signed-in user."""
    if _is_cross_site(request, service):
        raise ForbiddenError("this form was sent from another site")
    # Signing in uses nothing of a session, and its form may be older than one that another tab or click has begun.
    if (session := session_of(request)) and request.scope["path"] != "/signin":
        sent = (await request.form(max_fields=_MOST_FIELDS)).get("csrf")
        if not isinstance(sent, str) or not hmac.compare_digest(sent.encode(), session.form_token.encode()):
            raise ForbiddenError("this form is out of date; load its page again")
        request.state.principal = session.principal


def _is_cross_site(request: Request, service: Service) -> bool:
    """Browsers send `Sec-Fetch-Site` over HTTPS and to localhost, and `Origin` with every POST."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    ours = (request.headers.get("host"), urlsplit(service.links.root).netloc)
    return origin is not None and origin.partition("://")[2] not in ours
