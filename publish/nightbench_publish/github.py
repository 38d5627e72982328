"""What Nightbench asks of a repository on GitHub or GitHub Enterprise, and what it writes there."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self
from urllib.parse import quote, urlencode

from tenacity import Retrying, retry_if_exception_type, wait_incrementing

from nightbench_publish.rest import ATTEMPTS, GitHubError, Rest
from nightbench_publish.text import one_line

API_URL = "https://api.github.com"
DESCRIPTION_LIMIT = 140

State = Literal["pending", "success", "failure", "error"]


@dataclass(frozen=True)
class PullRequest:
    number: int
    state: Literal["open", "closed", "merged"]
    head: str
    """The commit at its tip."""
    head_branch: str
    head_repository: str | None
    """None once the fork is deleted."""
    base: str
    base_branch: str
    fork: bool
    labels: tuple[str, ...]
    pushed_at: datetime | None = None
    """When any branch of `head_repository` was last pushed to."""
    url: str | None = None


class GitHub:
    """One repository, named `owner/name`. Every method raises `GitHubError` when GitHub refuses.

    `max_wait` is how many seconds a request may spend waiting out rate limits and server errors. A caller with a queue
    of its own passes 0 and reads `GitHubError.retry_after`.
    """

    def __init__(
        self,
        repository: str,
        token: str,
        api_url: str = API_URL,
        *,
        max_wait: float = 200,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        if not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", repository, re.ASCII):
            raise GitHubError(f"{repository!r} does not name a GitHub repository as owner/name")
        self._rest = Rest(api_url, token, max_wait, sleep)
        self._path = f"/repos/{repository}"
        self._max_wait = max_wait
        self._sleep = sleep

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._rest.close()

    def permission(self, user: str) -> str:
        """`admin`, `write`, `read` or `none`. GitHub counts maintainers as `write` and triagers as `read`."""
        answer = self._find(f"/collaborators/{quote(user, safe='')}/permission")
        return str(answer["permission"]) if answer else "none"

    def can_write(self, user: str) -> bool:
        return self.permission(user) in ("admin", "write")

    def pull_request(self, number: int) -> PullRequest:
        """The pull request as it is now, whatever an earlier event said of it."""
        return _pull_request(self._rest.call("GET", f"{self._path}/pulls/{number:d}"))

    def open_pull_requests(self, source: str, branch: str) -> list[PullRequest]:
        """Those that come from a branch of `source`, which is this repository or a fork."""
        query = urlencode({"state": "open", "head": f"{source.partition('/')[0]}:{branch}", "per_page": 100})
        pulls = map(_pull_request, self._rest.call("GET", f"{self._path}/pulls?{query}"))
        return [pull for pull in pulls if (pull.head_repository, pull.head_branch) == (source, branch)]

    def branch_head(self, branch: str) -> str | None:
        answer = self._find(f"/branches/{quote(branch, safe='')}")
        return str(answer["commit"]["sha"]) if answer else None

    def merge_base(self, base: str, head: str) -> str | None:
        """Where two commits or branches parted; None when one is gone or they share no history."""
        answer = self._find(f"/compare/{quote(base, safe='')}...{quote(head, safe='')}?per_page=1")
        return str(answer["merge_base_commit"]["sha"]) if answer else None

    def set_status(self, commit: str, state: State, context: str, description: str, url: str | None = None) -> None:
        # GitHub refuses a description with a character that takes four bytes in UTF-8.
        description = one_line(re.sub(r"[^\x00-\uffff]", "\ufffd", description), DESCRIPTION_LIMIT)
        body = {"state": state, "context": context, "description": description, "target_url": url}
        self._rest.call("POST", f"{self._path}/statuses/{quote(commit, safe='')}", body)

    def put_comment(self, number: int, key: str, markdown: str) -> str:
        """Makes `markdown` this token's one comment for `key` on a pull request, and returns its address."""
        marker = f"<!-- nightbench:{quote(key, safe='')} -->"
        body = f"{marker}\n{markdown}"
        retrying = Retrying(
            retry=retry_if_exception_type(_StartOver),
            wait=wait_incrementing(start=1, increment=1),
            stop=lambda state: state.attempt_number == ATTEMPTS or state.upcoming_sleep > self._max_wait,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._put_comment, number, marker, body)
        except _StartOver as signal:
            raise signal.error from None

    def _put_comment(self, number: int, marker: str, body: str) -> str:
        comments = f"{self._path}/issues/{number:d}/comments"
        own = self._own_comments(comments, marker)
        if not own:
            try:
                created = self._rest.call("POST", comments, {"body": body}, repeatable=False)
            except GitHubError as error:
                # It may have been stored all the same, so look before sending it again.
                if error.retry_after is not None and error.status not in (403, 429):
                    raise _StartOver(error) from error
                raise
            # Another job may have commented in the same moment. Both keep the oldest comment and delete the rest.
            own = self._own_comments(comments, marker) or [created]
        kept, *doubles = own
        if kept["body"] != body and not self._change_comment("PATCH", kept["id"], {"body": body}):
            raise _StartOver(GitHubError(f"the comment on pull request {number} was deleted", 404, retry_after=1))
        for double in doubles:
            self._change_comment("DELETE", double["id"])
        return str(kept["html_url"])

    def _own_comments(self, path: str, marker: str) -> list[Any]:
        """Oldest first. Anyone can paste the marker, and a token with write access could edit what they wrote."""
        marked = [comment for comment in self._rest.items(path) if (comment.get("body") or "").startswith(marker)]
        return [comment for comment in marked if (comment["user"] or {}).get("login") == self._login]

    def _change_comment(self, method: str, comment: int, body: object = None) -> bool:
        """False when the comment no longer exists."""
        try:
            self._rest.call(method, f"{self._path}/issues/comments/{comment:d}", body)
        except GitHubError as error:
            if error.status != 404:
                raise
            return False
        return True

    @cached_property
    def _login(self) -> str:
        try:
            return str(self._rest.call("GET", "/user")["login"])
        except GitHubError as error:
            if error.status != 403 or error.retry_after is not None:
                raise
        # An app's token, such as a workflow's GITHUB_TOKEN, is no user; only the GraphQL API says who it is.
        url = f"{self._rest.api_url.removesuffix('/v3')}/graphql"
        answer = self._rest.call("POST", url, {"query": "query { viewer { login } }"})
        if not answer.get("data"):
            raise GitHubError(f"GitHub did not say whose token this is: {answer.get('errors')}", retry_after=60)
        return str(answer["data"]["viewer"]["login"])

    def _find(self, path: str) -> Any:
        try:
            return self._rest.call("GET", self._path + path)
        except GitHubError as error:
            if error.status != 404:
                raise
            return None


def _pull_request(pull: Any) -> PullRequest:
    head, base = pull["head"], pull["base"]
    source = head["repo"]["full_name"] if head["repo"] else None
    pushed_at = (head["repo"] or {}).get("pushed_at")
    return PullRequest(
        number=pull["number"],
        state="merged" if pull.get("merged") else pull["state"],
        head=head["sha"],
        head_branch=head["ref"],
        head_repository=source,
        base=base["sha"],
        base_branch=base["ref"],
        fork=source != base["repo"]["full_name"],
        labels=tuple(label["name"] for label in pull["labels"]),
        pushed_at=datetime.fromisoformat(pushed_at) if pushed_at else None,
        url=pull.get("html_url"),
    )


class _StartOver(Exception):
    """The pull request's comments are no longer what was listed."""

    def __init__(self, error: GitHubError) -> None:
        self.error = error
