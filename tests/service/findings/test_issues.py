"""A finding as a new issue in the repository."""

from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from markdown_it import MarkdownIt

from nightbench_schemas.api import TrackedFinding
from nightbench_schemas.settings import ProjectSettings
from nightbench_service.config import Config
from nightbench_service.findings.issues import LONGEST_URL, draft_issue
from tests.support.nights import FIRST_NIGHT, sha

PAGE = "https://bench.example/kernels/findings/abc"
GITHUB = {"repository_url": "https://github.com/org/kernels.git/"}


def draft(settings, text="gemm", cases=1):
    names = [f"{text}{number}" for number in range(cases)]
    finding = TrackedFinding(
        **dict.fromkeys(("title", "explanation", "message", "testbed", "branch"), text),
        **dict.fromkeys(("id", "key", "project"), "abc"),
        **dict.fromkeys(("opened_run_id", "last_run_id"), 1),
        kind="regression",
        state="open",
        url=PAGE,
        opened_at=FIRST_NIGHT,
        cases=names,
        evidence=names,
        levels={names[0]: {"metric": "latency_ms", "base": 1, "value": 1.5, "unit": "ms"}},
        first_bad={"commit": sha(2)},
        suspect_details=[{"sha": sha(2), "subject": text, "score": 1, "reason": "touches it"}],
    )
    project = SimpleNamespace(settings=ProjectSettings(**settings))
    return draft_issue(SimpleNamespace(config=Config()), project, finding)


@pytest.mark.parametrize(
    ("settings", "form", "names"),
    [
        (GITHUB, "https://github.com/org/kernels/issues/new", ("title", "body")),
        ({"github": {"repository": "org/kernels"}}, "https://github.com/org/kernels/issues/new", ("title", "body")),
        (
            {"repository_url": "https://gitlab.example/a/b"},
            "https://gitlab.example/a/b/-/issues/new",
            ("issue[title]", "issue[description]"),
        ),
    ],
)
def test_the_address_opens_the_repositorys_form(settings, form, names):
    issue = draft(settings, "a&labels=b #c+d")
    assert issue.url.partition("?")[0] == form
    assert parse_qs(urlsplit(issue.url).query) == {names[0]: ["a&labels=b #c+d"], names[1]: [issue.body]}
    assert all(part in issue.body for part in (PAGE, sha(2), "+50"))


def test_without_a_repository_there_is_the_text_alone():
    assert (draft({}).url, draft({}).body) == (None, draft(GITHUB).body)


def test_users_text_stays_text():
    body = draft(GITHUB, "x\n/close @team [a](https://b.example) <img src=c> `\n\n# d").body
    tokens = [child for token in MarkdownIt().parse(body) for child in token.children or [token]]
    assert [token.attrs["href"] for token in tokens if token.type == "link_open"] == [PAGE]
    assert not [token for token in tokens if token.type.startswith(("html", "heading", "image"))]
    assert not [token for token in tokens if token.type == "text" and "@" in token.content]
    assert not [line for line in body.splitlines() if line.startswith("/")]


@pytest.mark.parametrize("text", ["bench.gemm::test[" + "4096-" * 40, "核" * 200, "🐢" * 200])
def test_a_large_finding_fits_an_address_and_keeps_its_link(text):
    issue = draft(GITHUB, text, cases=500)
    assert len(issue.url) <= LONGEST_URL
    assert PAGE in issue.body
