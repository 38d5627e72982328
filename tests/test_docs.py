"""The manual's links lead somewhere, and it leaves out no command, route or setting."""

import re
from importlib.metadata import entry_points

import pytest

from nightbench_schemas.settings import ProjectSettings
from tests.runners.projects import outcomes, run
from tests.support.servers import sqlite_only
from tests.support.shared_data import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md")), ROOT / "samples" / "README.md"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)

    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()

    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_project_of_getting_started_is_checked_and_timed(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    page = (ROOT / "docs" / "getting-started.md").read_text()
    files = dict(re.findall(r"^```(?:python|toml)\n# (\S+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE))

    snapshot = run(tmp_path, files=files)

    assert (list(outcomes(snapshot).values()), snapshot.summary().benchmarks.total) == (["passed"] * 4, 2)


def test_every_command_is_described():
    manual = "".join(page.read_text() for page in PAGES)

    assert [
        entry.name for entry in entry_points(group="nightbench.commands") if f"nightbench {entry.name}" not in manual
    ] == []


@sqlite_only
def test_every_route_and_project_setting_is_listed(api):
    page = (ROOT / "docs" / "api.md").read_text()
    routes = [path.removeprefix("/api/v1") for path in api.http.get("/openapi.json").json()["paths"]]

    assert [route for route in routes if not re.search(f"[ `]{re.escape(route)}`", page)] == []
    assert [name for name in ProjectSettings.model_fields if f"| `{name}` |" not in page] == []
