from tests.support.nights import night, sha
from tests.web.reading import read
from tests.web.showcase import MARKUP, SLOWING


def test_a_regression_shows_its_evidence_suspects_and_bisection(site, http, ids):
    finding = site.api.get(f"/projects/showcase/findings/{ids['regression']}")
    page = read(http, f"/showcase/findings/{ids['regression']}")
    assert page.section("suspects").split("most likely first ")[1].startswith(SLOWING.sha[:8])
    assert f"Bisected to {SLOWING.sha[:8]} {SLOWING.subject}" in page.section("investigation")
    assert len(page.root.xpath("//*[@id='investigation']//tbody/tr")) == len(finding["investigation"]["steps"]) > 0
    assert all(" ".join(sentence.split()) in page.text for sentence in finding["evidence"])
    assert "4.00 µs 8.01 µs 2.00×" in page.section("cases")


def test_a_failure_shows_its_traceback_and_who_acknowledged_it(http, ids):
    page = read(http, f"/showcase/findings/{ids['failure']}")
    assert f"Traceback {MARKUP}" in page.text
    assert f"Acknowledged {MARKUP} admin," in page.section("triage")
    assert "Sign in to acknowledge" in page.section("triage")


def test_the_list_is_filtered(http, ids):
    page = read(http, "/showcase/findings", kind="failure", state="all")
    assert page.root.xpath("//a[@class='title']/@href") == [f"/showcase/findings/{ids['failure']}"]


def test_a_commit_that_nothing_points_to_is_only_in_the_range_and_a_withdrawn_finding_keeps_its_page(
    site, http, project
):
    runs = [site.api.upload(night(number, slow={"gemm": 2} if number == 3 else None), project) for number in (1, 2, 3)]
    [finding] = site.api.get(f"/projects/{project}/findings")["items"]
    address = f"/{project}/findings/{finding['id']}"
    assert f"Nothing points to any one of them. Newest first {sha(3)[:8]}" in read(http, address).section("range")
    for page in (read(http, address), read(http, f"/{project}"), read(http, f"/{project}/digest", since="2026-01-01")):
        assert "Suspect" not in page.text
        assert "first suspect" not in page.text

    site.api.post(f"/runs/{runs[2]}/triage", {"action": "invalidate"})
    assert "History no longer shows this finding" in read(http, address).text
