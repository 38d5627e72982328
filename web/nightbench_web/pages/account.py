"""Signing in with a token, and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from nightbench_service.api.dependencies import Anybody, client_address
from nightbench_service.auth import sessions
from nightbench_service.errors import UnauthorizedError
from nightbench_web.browser import COOKIE, session_of
from nightbench_web.forms import ReturnAddress
from nightbench_web.view import View, ViewDep

router = APIRouter()


@router.get("/signin")
def sign_in_page(view: ViewDep, _: Anybody, back: Annotated[str, Query(alias="next")] = "") -> Response:
    return view.render("signin.html", back=back, refusal=None)


@router.post("/signin")
def sign_in(view: ViewDep, _: Anybody, token: Annotated[str, Form()] = "", back: ReturnAddress = "") -> Response:
    try:
        secret = sessions.start_session(view.service, token.strip(), client_address(view.request))
    except UnauthorizedError as error:
        return view.render("signin.html", status=error.status, back=back, refusal=str(error))
    _end_session(view)
    response = view.go_to(back)
    response.set_cookie(
        COOKIE,
        secret,
        max_age=int(sessions.LIFETIME.total_seconds()),
        secure=view.service.links.root.startswith("https://"),
        httponly=True,
        # Strict would sign people out whenever they follow a link from a pull request.
        samesite="lax",
    )
    return response


@router.post("/signout")
def sign_out(view: ViewDep, _: Anybody, back: ReturnAddress = "") -> Response:
    _end_session(view)
    response = view.go_to(back)
    response.delete_cookie(COOKIE)
    return response


def _end_session(view: View) -> None:
    if session := session_of(view.request):
        sessions.end_session(view.service, session.secret)
