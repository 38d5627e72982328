"""A stand-in for GitHub on a local port, which follows its REST documentation for the routes that Nightbench uses.

with running_github() as github:
    github.open_pull(7, head="abc…", base="def…")
    GitHub(github.repository, ACTIONS_TOKEN, github.api_url).put_comment(7, "key", "text")
    assert len(github.comments[7]) == 1
"""

import itertools
import json
import re
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

ACTIONS_TOKEN = "workflow-token"
"""A workflow's GITHUB_TOKEN: it belongs to an app, so `GET /user` refuses it."""
USER_TOKEN = "personal-token"
READ_ONLY_TOKEN = "fork-token"
"""The GITHUB_TOKEN of a pull request from a fork."""

LOGINS = {ACTIONS_TOKEN: "github-actions[bot]", READ_ONLY_TOKEN: "github-actions[bot]", USER_TOKEN: "bench-account"}
LEGACY_ROLES = {"maintain": "write", "triage": "read"}


@dataclass
class Answer:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: object
    token: str
    headers: object = field(default_factory=dict)

    @property
    def login(self):
        return LOGINS[self.token]


def refusal(status, message, **headers):
    return Answer(status, {"message": message}, {name.replace("_", "-"): str(v) for name, v in headers.items()})


def primary_limit(seconds, status=403):
    reset = int(time.time()) + seconds
    return refusal(status, "API rate limit exceeded", x_ratelimit_remaining=0, x_ratelimit_reset=reset)


def secondary_limit(status=403, **headers):
    return refusal(status, "You have exceeded a secondary rate limit.", x_ratelimit_remaining=4000, **headers)


def _invalid(name, message):
    return Answer(
        422, {"message": "Validation Failed", "errors": [{"field": name, "code": "custom", "message": message}]}
    )


NOT_FOUND = refusal(404, "Not Found")


class FakeGitHub:
    """The state of one repository. Tests read and set its attributes."""

    def __init__(self, url, enterprise):
        self.url = url
        self.api_url = f"{url}/api/v3" if enterprise else url
        self.graphql_path = "/api/graphql" if enterprise else "/graphql"
        self.repository = "acme/kernels"
        self.former_names = set()
        self.git = None
        """A `tests.support.git.Repository` that comparisons are answered from."""
        self.roles = {}
        """By login: admin, maintain, write, triage, read or none. Other users do not exist."""
        self.pulls = {}
        self.comments = defaultdict(list)
        self.statuses = defaultdict(list)
        """By commit, oldest first."""
        self.identity = None
        """A `tests.support.github_identity.GitHubIdentity`, for tests of signing in and of workflows' OIDC tokens."""
        self.requests = []
        self.lock = threading.RLock()
        self._faults = []
        self._ids = itertools.count(1001)

    def open_pull(
        self, number, head, base, *, branch="feature", base_branch="main", source=None, labels=(), pushed_at=None
    ):
        """Opens a pull request, or replaces it as a push would. `source` is the fork that it comes from."""
        self.pulls[number] = {
            "number": number,
            "state": "open",
            "merged": False,
            "html_url": f"{self.url}/{self.repository}/pull/{number}",
            "labels": [{"name": label} for label in labels],
            "head": {
                "sha": head,
                "ref": branch,
                "repo": {"full_name": source or self.repository, "pushed_at": pushed_at},
            },
            "base": {"sha": base, "ref": base_branch, "repo": {"full_name": self.repository}},
        }
        return self.pulls[number]

    def add_comment(self, number, login, body):
        comment = {"id": next(self._ids), "body": body, "user": login and {"login": login}}
        comment["html_url"] = f"{self.url}/{self.repository}/pull/{number}#issuecomment-{comment['id']}"
        self.comments[number].append(comment)
        return comment

    def interfere(self, method, path, answer=None, *, times=1, carried_out=False, before=None):
        """For the next requests whose path holds `path`: calls `before`, and gives `answer` for the true one."""
        self._faults += [(method, path, answer, carried_out, before)] * times

    def handle(self, request):
        self.requests.append(request)
        fault = next((f for f in self._faults if f[0] == request.method and f[1] in request.path), None)
        if fault is None:
            return self._route(request)
        self._faults.remove(fault)
        _, _, answer, carried_out, before = fault
        if before:
            before()
        true_answer = self._route(request) if carried_out or answer is None else None
        return answer or true_answer

    def _route(self, request):
        if self.identity and (answer := self.identity.answer(request)):
            return answer
        if request.token not in LOGINS:
            return refusal(401, "Bad credentials")
        if (request.method, request.path) == ("POST", self.graphql_path):
            return Answer(200, {"data": {"viewer": {"login": request.login}}})
        prefix = urlsplit(self.api_url).path
        if not request.path.startswith(prefix):
            return Answer(200, b"<html>Sign in</html>")
        path = request.path.removeprefix(prefix)
        if path == "/user":
            is_app = request.login.endswith("[bot]")
            return (
                refusal(403, "Resource not accessible by integration")
                if is_app
                else Answer(200, {"login": request.login})
            )
        match = re.fullmatch(r"/repos/([^/]+/[^/]+)(/.*)", path)
        if match and match[1] in self.former_names:
            location = f"{self.api_url}/repos/{self.repository}{match[2]}"
            return refusal(301 if request.method == "GET" else 307, "Moved Permanently", location=location)
        if not match or match[1] != self.repository:
            return NOT_FOUND
        if request.method != "GET" and request.token == READ_ONLY_TOKEN:
            needed = "statuses=write" if "/statuses/" in path else "issues=write; pull_requests=write"
            return refusal(403, "Resource not accessible by integration", x_accepted_github_permissions=needed)
        for method, pattern, handler in (
            ("GET", r"/pulls", self._list_pulls),
            ("GET", r"/pulls/(\d+)", self._get_pull),
            ("GET", r"/branches/([^/]+)", self._get_branch),
            ("GET", r"/compare/([^/]+)\.\.\.([^/]+)", self._compare),
            ("GET", r"/collaborators/([^/]+)/permission", self._get_permission),
            ("GET", r"/issues/(\d+)/comments", self._list_comments),
            ("POST", r"/issues/(\d+)/comments", self._create_comment),
            ("PATCH", r"/issues/comments/(\d+)", self._change_comment),
            ("DELETE", r"/issues/comments/(\d+)", self._change_comment),
            ("POST", r"/statuses/([0-9a-f]{40})", self._create_status),
        ):
            if method == request.method and (found := re.fullmatch(pattern, match[2])):
                return handler(request, *map(unquote, found.groups()))
        return NOT_FOUND

    def _list_pulls(self, request):
        def is_wanted(pull):
            label = f"{pull['head']['repo']['full_name'].partition('/')[0]}:{pull['head']['ref']}"
            return (pull["state"], label) == (request.query.get("state", "open"), request.query.get("head", label))

        return Answer(200, list(filter(is_wanted, self.pulls.values())))

    def _get_pull(self, request, number):
        return Answer(200, self.pulls[int(number)]) if int(number) in self.pulls else NOT_FOUND

    def _get_branch(self, request, name):
        head = self.git and self.git.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{name}")
        return Answer(200, {"name": name, "commit": {"sha": head}}) if head else NOT_FOUND

    def _compare(self, request, base, head):
        try:
            return (
                Answer(200, {"merge_base_commit": {"sha": self.git.git("merge-base", base, head)}})
                if self.git
                else NOT_FOUND
            )
        except AssertionError:
            return NOT_FOUND

    def _get_permission(self, request, login):
        if login not in self.roles:
            return refusal(404, f"{login} is not a user")
        role = self.roles[login]
        return Answer(200, {"permission": LEGACY_ROLES.get(role, role), "role_name": role, "user": {"login": login}})

    def _list_comments(self, request, number):
        if int(number) not in self.pulls:
            return NOT_FOUND
        comments = self.comments[int(number)]
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        last = max(-(-len(comments) // size), 1)
        pages = {"prev": page - 1} if page > 1 else {}
        pages |= {"next": page + 1, "last": last} if page < last else {}
        links = [f'<{self.url}{request.path}?per_page={size}&page={n}>; rel="{rel}"' for rel, n in pages.items()]
        return Answer(200, comments[(page - 1) * size : page * size], {"link": ", ".join(links)} if links else {})

    def _create_comment(self, request, number):
        if int(number) not in self.pulls:
            return NOT_FOUND
        return self._too_long(request) or Answer(
            201, self.add_comment(int(number), request.login, request.body["body"])
        )

    def _change_comment(self, request, comment_id):
        """Like GitHub, it lets a token with write access change anybody's comment."""
        for comments in self.comments.values():
            for comment in comments:
                if comment["id"] != int(comment_id):
                    continue
                if request.method == "DELETE":
                    comments.remove(comment)
                    return Answer(204)
                if too_long := self._too_long(request):
                    return too_long
                comment["body"] = request.body["body"]
                return Answer(200, comment)
        return NOT_FOUND

    def _too_long(self, request):
        return len(request.body["body"]) > 65536 and _invalid("body", "Body is too long (maximum is 65536 characters)")

    def _create_status(self, request, commit):
        description = request.body.get("description") or ""
        if request.body["state"] not in ("error", "failure", "pending", "success"):
            return _invalid("state", "state is not included in the list")
        if len(description) > 140:
            return _invalid("description", "description is too long (maximum is 140 characters)")
        if any(ord(character) > 0xFFFF for character in description):
            return _invalid("description", "description doesn't accept 4-byte Unicode")
        self.statuses[commit].append(request.body)
        return Answer(201, request.body)


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        address = urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        token = self.headers.get("authorization", "").removeprefix("Bearer ")
        is_form = "urlencoded" in self.headers.get("content-type", "")
        body = dict(parse_qsl(content.decode())) if is_form else json.loads(content or "null")
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), body, token, self.headers)
        with self.server.github.lock:
            if not self.headers.get("user-agent"):
                answer = refusal(403, "Request forbidden by administrative rules.")
            elif self.headers.get("x-github-api-version", "2022-11-28") != "2022-11-28":
                answer = refusal(400, "Not a supported version")
            else:
                answer = self.server.github.handle(request)
            content = answer.body or b"" if isinstance(answer.body, bytes | None) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(content),
            **answer.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, *args):
        pass


@contextmanager
def running_github(*, enterprise=False):
    """A `FakeGitHub` that answers at its `api_url`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.github = FakeGitHub(f"http://127.0.0.1:{server.server_port}", enterprise)
        thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield server.github
        finally:
            server.shutdown()
            thread.join()
