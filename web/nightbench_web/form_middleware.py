"""What happens around the route of a form: a refused one returns to its page, and a repeated one acts once."""

import asyncio
from dataclasses import dataclass, field
from urllib.parse import unquote, urlencode

from fastapi import Request
from fastapi.responses import RedirectResponse
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nightbench_web.browser import COOKIE, is_page
from nightbench_web.form_schema import Values
from nightbench_web.forms import Form

REMEMBERED_SECONDS = 60
"""How long the answer to a browser's latest form is kept, for the same form sent again."""
_REFUSALS = (404, 409, 422)


@dataclass
class _Submission:
    browser: str
    """Its cookie, which outlasts a session that the first click ends; for one that is signing in, the nonce."""
    sent: tuple[str, Values]
    """The address and the values. These hold a nonce, so the same input on a page that was loaded again differs."""
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    answer: list[Message] | None = None
    """Only a success is kept: after anything else, the form may be tried again."""


class _RepeatedError(Exception):
    def __init__(self, answer: list[Message]) -> None:
        self.answer = answer


async def act_once(request: Request, form: Form) -> None:
    """Keeps the second of a double click from its route. It gets the first one's answer, which the browser dropped."""
    if not form.text("_nonce"):
        return
    latest: dict[str, _Submission] = request.state.latest_submissions
    this = _Submission(request.cookies.get(COOKIE) or form.text("_nonce"), (request.scope["path"], form.values))
    while (earlier := latest.get(this.browser)) and earlier.sent == this.sent:
        await earlier.answered.wait()
        if earlier.answer:
            raise _RepeatedError(earlier.answer)
    latest[this.browser] = request.state.submission = this


class FormMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._latest: dict[str, _Submission] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and is_page(scope["path"]):
            if scope["method"] == "POST":
                return await self._post(scope, receive, send)
            if scope["method"] == "GET" and scope["query_string"]:
                return await self._query(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _post(self, scope: Scope, receive: Receive, send: Send) -> None:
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
        status = answer[0]["status"]
        if form and "problem" in state and (status in _REFUSALS or (form.blamed and status < 500)):
            form.faults = form.faults or form.faults_of(state["problem"].detail)
            path, _, query = form.text("_page").partition("?")
            if path.startswith("/") and is_page(unquote(path)):
                page = {**scope, "path": unquote(path), "raw_path": path.encode()}
                answer = await self._page_with(form, page, query, receive, status) or answer
        await _send_all(answer, send)

    async def _query(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Only a refusal is held back, so that an export still streams."""
        state = scope.setdefault("state", {})
        refusal: list[Message] = []

        async def send_unless_refused(message: Message) -> None:
            if refusal or (message.get("status") in _REFUSALS and "problem" in state):
                refusal.append(message)
            else:
                await send(message)

        await self._app(dict(scope), receive, send_unless_refused)
        if not refusal:
            return None
        sent = QueryParams(scope["query_string"]).multi_items()
        # Trimming comes second, because a case's id or an op's name may really end in a space.
        if (trimmed := [(name, value.strip()) for name, value in sent]) != sent:
            return await RedirectResponse(f"?{urlencode(trimmed)}", 303)(scope, receive, send)
        form = Form.of_query(sent, state["problem"].detail)
        if form.faults and "export" not in form.values:
            # What is left of the query may lead away from the form's page, or be refused too.
            for query in dict.fromkeys((urlencode([pair for pair in sent if pair[0] not in form.faults]), "")):
                if page := await self._page_with(form, scope, query, receive, refusal[0]["status"]):
                    refusal = refusal if form.unshown_faults else page
                    break
        return await _send_all(refusal, send)

    async def _answer(self, scope: Scope, receive: Receive) -> list[Message]:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        await self._app(scope, receive, keep)
        return messages

    async def _page_with(self, form: Form, scope: Scope, query: str, receive: Receive, status: int) -> list[Message]:
        """The page at this path and query as the caller would GET it, with the refused form in it; or nothing."""
        state = {name: value for name, value in scope["state"].items() if name in ("session", "principal")}
        dropped = (b"content-", b"if-none-match")
        page = {
            **scope,
            "method": "GET",
            "query_string": query.encode(),
            "headers": [(name, value) for name, value in scope["headers"] if not name.startswith(dropped)],
            "state": state | {"refused_form": form},
        }
        start, *body = await self._answer(page, receive)
        return [{**start, "status": status}, *body] if start["status"] == 200 else []

    def _settle(self, submission: _Submission, answer: list[Message]) -> None:
        if answer and answer[0]["status"] < 400:
            submission.answer = answer
            asyncio.get_running_loop().call_later(REMEMBERED_SECONDS, self._forget, submission)
        else:
            self._forget(submission)
        submission.answered.set()

    def _forget(self, submission: _Submission) -> None:
        if self._latest.get(submission.browser) is submission:
            del self._latest[submission.browser]


async def _send_all(answer: list[Message], send: Send) -> None:
    for message in answer:
        # Outer middleware changes headers in place.
        await send({**message, "headers": list(message["headers"])} if "headers" in message else message)
