"""Signing in, at a provider or with a token, and out."""

from typing import Annotated
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Depends, Form, Query, Response
from fastapi.responses import RedirectResponse

from nightbench_service.api.dependencies import Anybody, ServiceDep, client_address
from nightbench_service.auth import sessions
from nightbench_service.auth.providers import ATTEMPT_SECONDS, Attempt, Provider, configured_providers
from nightbench_service.errors import ForbiddenError, NotFoundError, ServiceError, UnauthorizedError, UnavailableError
from nightbench_web.browser import COOKIE, session_of
from nightbench_web.forms import FormDep, ReturnAddress
from nightbench_web.view import View, ViewDep

router = APIRouter()

Next = Annotated[str, Query(alias="next")]
# Browsers drop a cookie of more than 4,096 bytes.
_LONGEST_COOKIE = 3500


def _provider(service: ServiceDep, provider: str) -> Provider:
    if found := configured_providers(service.config).get(provider):
        return found
    raise NotFoundError("this service has no such way to sign in")


ProviderDep = Annotated[Provider, Depends(_provider)]


@router.get("/signin")
def sign_in_page(view: ViewDep, _: Anybody, back: Next = "") -> Response:
    return _page(view, back)


@router.post("/signin")
def sign_in(
    view: ViewDep, _: Anybody, form: FormDep, token: Annotated[str, Form()] = "", back: ReturnAddress = ""
) -> Response:
    form.blamed = "token"
    return _signed_in(view, sessions.start_session(view.service, token.strip(), client_address(view.request)), back)


# A link, not a form: the pages' security policy keeps a form from leading to another host.
@router.get("/signin/{provider}")
def go_to_provider(view: ViewDep, _: Anybody, provider: str, at: ProviderDep, back: Next = "") -> Response:
    attempt = Attempt.begin(provider)
    try:
        response = RedirectResponse(at.authorization_url(attempt, _callback(view, provider)), 303)
    except (UnauthorizedError, UnavailableError) as error:
        return _page(view, back, error)
    kept = urlencode({"secret": attempt.secret, "next": back})
    kept = kept if len(kept) <= _LONGEST_COOKIE else urlencode({"secret": attempt.secret})
    _set_cookie(view, response, _attempt_cookie(attempt.derived("state")), kept, ATTEMPT_SECONDS, _attempts_path(view))
    return response


@router.get("/signin/{provider}/callback")
def return_from_provider(view: ViewDep, _: Anybody, provider: str, at: ProviderDep, state: str = "") -> Response:
    cookie = _attempt_cookie(state)
    kept = dict(parse_qsl(view.request.cookies.get(cookie, "")))
    attempt, back = Attempt(provider, kept.get("secret", "")), kept.get("next", "")
    try:
        identity = at.identify(attempt, _callback(view, provider), view.request.query_params)
        response = _signed_in(view, sessions.start_personal_session(view.service, identity), back)
    except (UnauthorizedError, ForbiddenError, UnavailableError) as error:
        response = _page(view, back, error)
    if kept:
        response.delete_cookie(cookie, _attempts_path(view))
    return response


@router.post("/signout")
def sign_out(view: ViewDep, _: Anybody, back: ReturnAddress = "") -> Response:
    _end_session(view)
    response = view.go_to(back)
    response.delete_cookie(COOKIE)
    return response


def _page(view: View, back: str, refusal: ServiceError | None = None) -> Response:
    providers = configured_providers(view.service.config)
    status = refusal.status if refusal else 200
    page = view.render("signin.html", status=status, back=back, refusal=refusal and str(refusal), providers=providers)
    # Sent again after Back, a stored form would count as a double click, and get an ended session's cookie.
    page.headers["Cache-Control"] = "no-store"
    return page


def _signed_in(view: View, secret: str, back: str) -> Response:
    _end_session(view)
    response = view.go_to(back)
    _set_cookie(view, response, COOKIE, secret, int(sessions.LIFETIME.total_seconds()))
    return response


def _end_session(view: View) -> None:
    if session := session_of(view.request):
        sessions.end_session(view.service, session.secret)


def _callback(view: View, provider: str) -> str:
    return f"{view.service.links.root}/signin/{provider}/callback"


def _attempt_cookie(state: str) -> str:
    """Each attempt has its own, so that several tabs can sign in at once."""
    return f"nightbench_signin_{state.encode().hex()[:24]}"


def _attempts_path(view: View) -> str:
    return view.addresses().site("/signin")


def _set_cookie(view: View, response: Response, name: str, value: str, seconds: int, path: str = "/") -> None:
    secure = view.service.links.root.startswith("https://")
    # Strict would withhold it whenever people come from another site: from a pull request, or from their provider.
    response.set_cookie(name, value, max_age=seconds, path=path, secure=secure, httponly=True, samesite="lax")
