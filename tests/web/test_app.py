"""Every page that links lead to."""

import re
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit

import plotly.graph_objects
import pytest

from nightbench_web import assets
from nightbench_web.app import PAGE_MODULES
from tests.support.fleet import investigate
from tests.support.shared_data import ROOT
from tests.web.figures import ChartRecorder
from tests.web.reading import Document, read, sign_in
from tests.web.showcase import MARKUP, fill

PAGES = "runs findings compare scorecard rivals roofline compile health jobs signoff digest triage"


def shape(address):
    """What is left of an address without its ids and most of its filters, so that the walk ends."""
    parts = urlsplit(address)
    query = {name: values[0] for name, values in parse_qs(parts.query).items()}
    path = re.sub(r"(?<=/)[^/]*\d[^/]*", "_", parts.path)
    if "export" in query:
        return path, query["export"].partition(".")[0]
    if "id" in query:
        return path, query["id"][:4]
    return (path, min(query)) if query else parts.path if "/findings/" in path else path


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_every_link_works_and_users_text_stays_text(api, service, monkeypatch):
    """On PostgreSQL, since the other tests of pages read a service on SQLite."""
    charts, figures = ChartRecorder(monkeypatch), []
    fill(api, run_tasks=lambda: investigate(service))
    sign_in(api.http, api.request("POST", "/tokens", json={"name": MARKUP, "role": "admin"}).json()["secret"])
    pending, seen, pages = ["/"], set(), []
    while pending:
        address = pending.pop(0)
        if shape(address) in seen:
            continue
        seen.add(shape(address))
        response = api.http.get(address)
        assert response.status_code == 200, (address, response.text[-600:])
        if not response.headers["content-type"].startswith("text/html"):
            continue
        page = Document(response)
        pages.append(urlsplit(address).path)
        assert "script-src 'self';" in response.headers["content-security-policy"], address
        assert not page.root.xpath("//*[@id='injected'] | //@onclick | //@style"), address
        assert len(page.root.xpath("//h1")) == 1, address
        assert ("plotly" in " ".join(page.root.xpath("//script/@src"))) == bool(page.figures), address
        figures += page.figures
        for figure in page.figures:
            assert "<i id" not in str(figure), address
        for link in page.links:
            assert link.startswith(("/", "#", "http://testserver/")), (address, link)
            pending.append(urldefrag(urljoin(address, link.removeprefix("http://testserver"))).url)
    assert {f"/showcase/{name}" for name in PAGES.split()} | {"/docs", "/workers", "/showcase/pull/12"} <= set(pages)
    assert not charts.missing_from(figures), "the showcase must draw every chart, so that each is validated"


@pytest.mark.parametrize(
    "path", ["roofline", "compile", "health", "pull/12", "case?id=tests.test_relu::test_relu[fp16]"]
)
def test_figures_hold_only_what_plotly_knows(http, ids, path):
    [figure] = read(http, f"/showcase/{path}").figures
    assert plotly.graph_objects.Figure(figure).data


def test_every_page_of_an_empty_project_says_so(http, project):
    assert f"nightbench upload snapshot --project {project}" in read(http, f"/{project}").text
    for name in [*PAGES.split(), "pull/1", "signoff/abcdef12"]:
        assert read(http, f"/{project}/{name}").text


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/nobody", 404, "There is no project 'nobody'"),
        ("/no/such/page/at/all", 404, "There is no page at this address."),
        ("/not a name", 404, "There is no page at this address."),
        ("/showcase/runs/999999", 404, "There is no run 999999"),
        ("/showcase/runs/first", 404, "There is no page at this address."),
        ("/showcase/case?id=<i id=injected>", 404, "has a case '<i id=injected>'"),
        ("/showcase/compare/nowhere...main", 404, "'nowhere' is no branch, commit, run or pull request"),
        ("/showcase/runs?cursor=junk", 422, "ursor"),
        ("/showcase/rivals?page=0", 422, "page"),
        ("/showcase/rivals?export=secrets.csv", 404, "no table to export"),
    ],
)
def test_errors_on_pages_are_pages(http, ids, path, status, said):
    response = http.get(path)
    assert said in Document(response, status).text
    assert "default-src 'none'" in response.headers["content-security-policy"]


@pytest.mark.parametrize("path", ["/api/v1/projects/nobody", "/api/v1/nothing", "/api", "/api/runs"])
def test_errors_of_the_api_stay_problem_documents(http, path):
    response = http.get(path)
    assert (response.status_code, response.headers["content-type"]) == (404, "application/problem+json")


def test_a_run_is_found_only_under_its_own_project(http, ids, project):
    read(http, f"/{project}/runs/{ids['bad']}", 404)


def test_odd_parameters_are_carried_along_or_ignored(http, ids):
    page = read(http, "/showcase/rivals?q=&rival=&path=x&self=y&a b=c&testbed=NVIDIA H200")
    assert page.cases == read(http, "/showcase/rivals").cases != []
    assert "testbed=NVIDIA+H200" in page.link("CSV")


def test_the_reference_shows_every_operation_and_no_page(http):
    document, page = http.get("/openapi.json").json(), read(http, "/docs")
    operations = {f"{method.upper()} {path}" for path, methods in document["paths"].items() for method in methods}
    shown = {" ".join(text.split()[:2]) for text in page.texts("//summary[span]")}
    assert shown == operations
    assert not [path for path in document["paths"] if path.startswith("/{p}")]
    anchors = {link[1:] for link in page.links if link.startswith("#")}
    assert anchors <= set(page.root.xpath("//@id"))


def test_the_manual_lists_every_page():
    manual = "".join((ROOT / "docs" / f"{name}.md").read_text() for name in ("dashboard", "administration"))
    listed = {re.sub(r"\{.*?\}", "{}", address) for address in re.findall(r"`(/[^`?]*)[^`]*`", manual)}
    routes = [route for module in PAGE_MODULES if module is not assets for route in module.router.routes]
    assert {re.sub(r"\{.*?\}", "{}", route.path) for route in routes if "GET" in route.methods} <= listed
