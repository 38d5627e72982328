"""What happens around the route of a form: a refused one returns to its page, and a repeated one acts once."""

import asyncio
from dataclasses import dataclass, field
from urllib.parse import unquote

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nightbench_web.browser import is_page, session_of
from nightbench_web.form_schema import Values
from nightbench_web.forms import Form, FormDep

REMEMBERED_SECONDS = 60
"""How long the answer to a session's latest form is kept, for the same form sent again."""
_REFUSALS = (409, 422)


@dataclass
class _Submission:
    session: str
    sent: tuple[str, Values]
    """The address and the values. These hold a nonce, so the same input on a page that was loaded again differs."""
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    answer: list[Message] | None = None
    """Only a success is kept: after anything else, the form may be tried again."""


class _RepeatedError(Exception):
    def __init__(self, answer: list[Message]) -> None:
        self.answer = answer


async def act_once(request: Request, form: FormDep) -> None:
    """Keeps the second of a double click from its route. It gets the first one's answer, which the browser dropped."""
    session = session_of(request)
    if session is None or not form.text("_nonce"):
        return
    latest: dict[str, _Submission] = request.state.latest_submissions
    this = _Submission(session.secret, (request.scope["path"], form.values))
    while (earlier := latest.get(this.session)) and earlier.sent == this.sent:
        await earlier.answered.wait()
        if earlier.answer:
            raise _RepeatedError(earlier.answer)
    latest[this.session] = request.state.submission = this


class FormMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._latest: dict[str, _Submission] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST" or not is_page(scope["path"]):
            return await self._app(scope, receive, send)
        state = scope.setdefault("state", {})
        state["latest_submissions"] = self._latest
        answer: list[Message] = []
        try:
            answer = await self._answer(dict(scope), receive)
        except _RepeatedError as repeated:
            answer = repeated.answer
        finally:
            if submission := state.get("submission"):
                self._settle(submission, answer)
        form: Form | None = state.get("form")
        if answer[0]["status"] in _REFUSALS and form and "problem" in state:
            form.faults = form.faults or form.faults_of(state["problem"].detail)
            answer = await self._page_of(form, scope, receive, answer[0]["status"]) or answer
        for message in answer:
            # Outer middleware changes headers in place.
            await send({**message, "headers": list(message["headers"])} if "headers" in message else message)
        return None

    async def _answer(self, scope: Scope, receive: Receive) -> list[Message]:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        await self._app(scope, receive, keep)
        return messages

    async def _page_of(self, form: Form, scope: Scope, receive: Receive, status: int) -> list[Message] | None:
        """The page that the form stood on, as this caller would GET it, with the refused form in it."""
        path, _, query = form.text("_page").partition("?")
        if not path.startswith("/") or not is_page(unquote(path)):
            return None

        state = {name: value for name, value in scope["state"].items() if name in ("session", "principal")}
        page = {
            **scope,
            "method": "GET",
            "path": unquote(path),
            "raw_path": path.encode(),
            "query_string": query.encode(),
            "headers": [(name, value) for name, value in scope["headers"] if not name.startswith(b"content-")],
            "state": state | {"refused_form": form},
        }
        start, *body = await self._answer(page, receive)
        return [{**start, "status": status}, *body] if start["status"] == 200 else None

    def _settle(self, submission: _Submission, answer: list[Message]) -> None:
        if answer and answer[0]["status"] < 400:
            submission.answer = answer
            asyncio.get_running_loop().call_later(REMEMBERED_SECONDS, self._forget, submission)
        else:
            self._forget(submission)
        submission.answered.set()

    def _forget(self, submission: _Submission) -> None:
        if self._latest.get(submission.session) is submission:
            del self._latest[submission.session]
