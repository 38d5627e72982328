from tests.web.reading import read


def test_a_window_shows_its_new_findings_and_environment_changes(site, http, ids):
    page = read(http, "/showcase/digest", since="2026-01-06", until="2026-01-09")
    assert http.get(page.link("This page as JSON")).json()["headline"] in page.text
    assert f"/showcase/findings/{ids['regression']}" in page.links
    assert "driver 580.1 → 590.2" in page.text
    assert f"[![Nightbench status]({site.url}/api/v1/projects/showcase/badge.svg)]({site.url}/showcase)" in page.text
    assert http.get(page.link("Atom feed")).headers["content-type"].startswith("application/atom+xml")


def test_a_window_that_starts_within_a_day_has_that_day_in_its_field(http, ids):
    assert read(http, "/showcase/digest", since="2026-01-06T02:00:00Z").form("Show").values["since"] == ["2026-01-06"]
