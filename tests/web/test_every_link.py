"""No link of the real TileOPs project leads to an error page. `crawling` says which links count as different."""

import os

import pytest
from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.testclient import TestClient

from nightbench_web.app import create_app
from tests.support.people import service_with
from tests.support.service import ADMIN_TOKEN
from tests.web.crawling import Crawl, Routes
from tests.web.reading import sign_in

FULL = os.environ.get("NIGHTBENCH_TEST_LINKS") == "full"
PROJECT = "all-nights"
UNLINKED = "jobs jobs/{job} pull/{n} triage compile admin/deletion/branch"
"""These nights have no job, pull request, decision or compiler timing, and only a form leads to the last."""


@pytest.mark.timeout(0 if FULL else 600)
def test_no_link_of_the_real_nights_leads_to_an_error_page(site, http, visitor, shared_data, tmp_path):
    nights = [night for folder in ("tileops", "more/tileops") for night in (shared_data / folder).iterdir()]
    for night in sorted((night for night in nights if any(night.glob("*.xml"))), key=lambda night: night.name):
        site.api.upload(night, PROJECT, imported=True)
    with service_with(tmp_path) as service:
        routes = Routes(create_app(service, tasks=[]))
    # An admin is shown the links that anybody else is, and more.
    sign_in(http, ADMIN_TOKEN)
    crawl = Crawl(routes, FULL).run(http, f"/{PROJECT}")
    print(f"{len(crawl.seen)} links seen, {crawl.followed.total()} followed, {len(crawl.pages)} kinds of page")
    print(*(f"{count:>7} {route}" for route, count in crawl.followed.most_common()), sep="\n")
    assert crawl.errors == []
    missed = {route for route in routes.all("GET") if route.startswith("/{p}")} - crawl.followed.keys()
    assert missed <= {f"/{{p}}/{path}" for path in UNLINKED.split()}

    # Chromium reports an error page, a missing file and a failed script in its console, which fails the visit.
    visitor.context.request.post("/signin", form={"token": ADMIN_TOKEN})
    # `test_every_form` opens the admin pages too.
    for address in [address for address in crawl.pages.values() if FULL or "/admin" not in address]:
        visitor.open(address)
        assert visitor.faults == [], address


@pytest.mark.parametrize(("full", "found"), [(True, 3), (False, 1)])
def test_the_crawl_does_find_dead_links(full, found):
    app = FastAPI()
    links = ["/p/nowhere", "/p/case?id=fine", "/p/case?id=gone", "/p/runs?page=2", "/p/runs?page=3"]
    app.get("/p")(lambda: HTMLResponse("".join(f'<a href="{link}">x</a>' for link in links)))
    app.get("/p/case")(lambda id: Response(status_code=404 if id == "gone" else 200))
    app.get("/p/runs")(lambda page: Response(status_code=500 if page == "3" else 200))
    assert len(Crawl(Routes(app), full).run(TestClient(app), "/p").errors) == found
