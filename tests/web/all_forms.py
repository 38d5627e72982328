"""Every form of the site, with a wrong and a right way to fill it in, and a service on which each can be sent."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from tests.support.nights import bench_id, commit, night, sha
from tests.support.people import own_token, sign_in
from tests.support.service import ADMIN_TOKEN
from tests.web.showcase import H200, MI300X, PRESENCE, showcase_night

LONG = "x" * 4001
SOON = (datetime.now(UTC) + timedelta(days=9)).date().isoformat()


@dataclass(frozen=True)
class Sending:
    source: str
    """The template that makes the form, with its place among those of a template that has several."""
    page: str
    button: str
    wrong: dict = field(default_factory=dict)
    """By field. The first is the one at fault. A form that is only a button goes wrong by being out of date."""
    right: dict = field(default_factory=dict)
    """What mends it. The other fields are as they came back."""
    row: str = ""
    """Text in the row that holds the button, where a page has several."""

    def __str__(self):
        return f"{self.page} {self.button}"


def _triage(page):
    return [
        Sending("parts/findings.html 1", page, "Acknowledge", {"note": LONG}, {"note": "On it"}),
        Sending("parts/findings.html 1", page, "Link", {"url": "issue 4"}, {"url": "https://issues.invalid/4"}),
        Sending("parts/findings.html 1", page, "Mute", {"until": "2001-01-01"}, {"until": SOON}),
    ]


def _access(root, spare_token):
    """The forms that a project and the whole service both have."""
    member, token = f"{root}/members", f"{root}/tokens"
    return [
        Sending("admin/members.html 1", member, "Remove", row="leaving.example"),
        Sending(
            "admin/members.html 2", member, "Add the member", {"name": "bob", "kind": "email"}, {"name": "b@c.example"}
        ),
        Sending("admin/tokens.html", token, "Create the token", {"pr": "#7", "name": "ci"}, {"pr": ""}),
        Sending("parts/access.html", token, "Revoke", row=spare_token),
    ]


def _deletion(page, what, name):
    wrong, right = {"confirmation": "yes"}, {"confirmation": name}
    return Sending("admin/confirm_deletion.html", page, f"Delete the {what}", wrong, right)


ASKING = [
    Sending("parts/choose.html", "/k/compare", "Compare", {"base": "mian", "head": "#7"}, {"base": "main"}),
    Sending("parts/choose.html", "/k/compare/{first}...main", "Compare", {"head": "#8"}, {"head": "#7"}),
    Sending(
        "parts/choose.html",
        "/k/compare",
        "Compare",
        {"head": "#7", "base": "main", "testbed": MI300X},
        {"testbed": H200},
    ),
    Sending("compile.html", "/k/compile", "Show", {"base": "run:999", "q": "Lower"}, {"base": sha(2)[:8]}),
    Sending("compile.html", "/k/compile", "Show", {"head": "mian"}, {"head": "main"}),
    Sending(
        "scorecard.html", f"/k/scorecard?testbed={H200}", "Set the base", {"base": "yesterday"}, {"base": sha(2)[:8]}
    ),
    Sending("signoff.html", "/k/signoff", "Check", {"commit": "v1.2", "since": sha(1)}, {"commit": sha(4)}),
    Sending("signoff.html", f"/k/signoff/{sha(4)}", "Check", {"since": "v1.1"}, {"since": sha(1)[:8]}),
    Sending("digest.html", "/k/digest", "Show", {"through": "2026-01-01", "since": SOON}, {"through": SOON}),
    Sending("runs.html", "/k/runs", "Filter", {"commit": "HEAD", "status": "fail"}, {"commit": sha(4)[:8]}),
    Sending("findings.html", "/k/findings", "Filter", {"testbed": LONG[:201], "kind": "regression"}, {"testbed": H200}),
    Sending("parts/cases.html", "/k/runs/{first}", "Filter", {"q": LONG, "kind": "test"}, {"q": "gemm"}),
    Sending("rivals.html", "/k/rivals", "Filter", {"q": LONG}, {"q": "topk"}),
    Sending("roofline.html", "/k/roofline", "Filter", {"q": LONG}, {"q": "gemm"}),
    Sending("parts/runs.html", "/k/roofline", "Show", {"run": "999"}, {"run": "{first}"}),
    Sending(
        "admin/deletion.html",
        "/k/admin/deletion",
        "Delete the history…",
        {"testbed": MI300X, "branch": "side"},
        {"testbed": H200},
    ),
]

ACTING = [
    Sending("signin.html", "/signin?next=/k", "Sign in", {"token": "nb_wrong"}, {"token": ADMIN_TOKEN}),
    Sending("base.html", "/k/admin", "Sign out"),
    Sending("jobs.html", "/k/jobs", "Queue a run", {"branch": "two words", "testbed": H200}, {"branch": "side"}),
    # No worker has offered to run this project.
    Sending("jobs.html", "/lone/jobs", "Queue a run", {"testbed": "", "branch": "next"}, {"testbed": H200}),
    Sending("parts/jobs.html", "/k/jobs/{queued}", "Cancel"),
    Sending("parts/jobs.html", "/k/jobs/{cancelled}", "Retry"),
    *_triage("/k/findings/{finding}"),
    Sending("parts/findings.html 1", "/k/pull/7", "Accept", {"note": LONG}, {"note": "It is meant"}),
    Sending("parts/findings.html 2", "/k/triage", "Undo", row="Too hasty"),
    Sending("finding.html", "/k/findings/{finding}", "Assign", {"assignee": "@gone"}, {"assignee": "@ada"}),
    Sending("run.html", "/lone/runs/{lone}", "Record the decision", {"action": "", "note": "Hm"}, {"action": "break"}),
    Sending("case.html", f"/lone/case?id={bench_id('gemm')}", "Alias", {"old": "no::such"}, {"old": bench_id("relu")}),
    Sending("own_settings.html", "/settings", "Create the token", {"name": ""}, {"name": "desk"}),
    Sending("parts/access.html", "/settings", "Revoke", row="laptop"),
    Sending("admin/projects.html", "/admin", "Create the project", {"name": "k"}, {"name": "k2"}),
    Sending("admin/people.html", "/admin/people", "Block", row="@eve"),
    *_access("/admin", "for-all"),
    *_access("/k/admin", "for-one"),
    Sending("admin/privacy.html", "/lone/admin", "Save", {"private": "maybe"}, {"private": "true"}),
    Sending(
        "parts/settings.html",
        "/lone/admin/settings",
        "Save",
        {"keep_pull_request_days": "a week"},
        {"keep_pull_request_days": "7"},
    ),
    Sending(
        "parts/settings.html",
        "/lone/admin/schedules",
        "Save",
        {"fleet.schedules.0.cron": "at two", "fleet.schedules.0._key": "nightly", "fleet.schedules.0.testbed": H200},
        {"fleet.schedules.0.cron": "0 2 * * *"},
    ),
    Sending("admin/notifications.html 1", "/k/admin/notifications", "Send a test", row="staying.invalid"),
    Sending("admin/notifications.html 2", "/k/admin/notifications", "Remove", row="leaving.invalid"),
    Sending(
        "admin/notifications.html 3",
        "/k/admin/notifications",
        "Add the webhook",
        {"address": "chat"},
        {"address": "https://chat.invalid/1"},
    ),
    Sending(
        "admin/notifications.html 4",
        "/k/admin/notifications",
        "Add the mailbox",
        {"address": "team"},
        {"address": "team@example.invalid"},
    ),
    Sending("admin/repositories.html 1", "/k/admin/repositories", "Remove", row="acme/leaving"),
    Sending(
        "admin/repositories.html 2",
        "/k/admin/repositories",
        "Trust the repository",
        {"repository": "kernels"},
        {"repository": "acme/kernels"},
    ),
    _deletion("/k/admin/deletion/runs/{spare}", "run", "{spare}"),
    _deletion("/k/admin/deletion/runs/{trimmed}/files/{upload}/commits.json", "file", "commits.json"),
    _deletion("/k/admin/deletion/branch?branch=doomed", "history", "doomed"),
    _deletion("/doomed/admin/deletion/project", "project", "doomed"),
]


def prepare(service, api):
    """Gives each form a thing of its own to act on, so that their order does not matter. Returns the ids."""
    for name in ("k", "lone", "doomed"):
        api.post("/projects", {"name": name})
    api.post("/workers/presence", PRESENCE | {"projects": ["k"]})
    runs = [api.upload(showcase_night(n, slow={"gemm": 2} if n == 4 else {}), "k") for n in (1, 2, 3, 4)]
    api.upload(showcase_night(4, gpu=MI300X), "k")
    api.upload(showcase_night(50, slow={"topk": 3}, commits=[commit(50, 3)]), "k", pr=7, merge_base=sha(3))
    ids = {"first": runs[0], "lone": api.upload(night(1), "lone")}
    for number, branch in enumerate(("side", "doomed", "spare", "trimmed"), 60):
        ids[branch] = api.upload(showcase_night(number, commits=[commit(number, 2)]), "k", branch=branch)
    ids["upload"] = api.get(f"/runs/{ids['trimmed']}")["files"][0]["upload"]
    [ids["finding"]] = [finding["id"] for finding in api.get("/projects/k/findings")["items"]]
    api.post(f"/projects/k/findings/{ids['finding']}/triage", {"action": "acknowledge", "note": "Too hasty"})
    for state in ("queued", "cancelled"):
        ids[state] = api.post("/projects/k/jobs", {})["items"][0]["id"]
    api.post(f"/projects/k/jobs/{ids['cancelled']}/cancel", None)
    for root, token in (("", "for-all"), ("/projects/k", "for-one")):
        api.post(f"{root}/members", {"kind": "domain", "name": "leaving.example", "role": "read"})
        api.post(f"{root}/tokens", {"name": token, "role": "read"})
    for host in ("staying", "leaving"):
        api.post("/projects/k/addresses", {"kind": "webhook", "address": f"https://{host}.invalid/1"})
    api.post("/projects/k/trusted-repositories", {"repository": "acme/leaving"})
    sign_in(service, "eve")
    session = sign_in(service, "ada")
    api.post("/members", {"kind": "user", "name": "@ada", "role": "admin"})
    own_token(service, session, "k", "read")
    return ids
