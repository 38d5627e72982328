import pytest

from tests.support.nights import OPS, bench_id, commit, night, sha
from tests.support.service import ADMIN_TOKEN
from tests.web.reading import Document, read, sign_in


@pytest.fixture
def send(http):
    fields = sign_in(http, ADMIN_TOKEN)
    return lambda address, **values: http.post(address, data=fields | values, follow_redirects=True)


def test_a_run_is_marked_invalid_and_that_is_undone(site, http, project, send):
    run = site.api.upload(night(1), project)
    page = Document(send(f"/{project}/runs/{run}/triage", note="The card was shared.", action="invalidate"))
    assert "This run is marked invalid" in page.text
    [undo] = page.root.xpath("//form[contains(@action, 'undo')]/@action")
    assert "Undone by admin" in Document(send(undo)).text
    assert not site.api.get(f"/runs/{run}")["invalid"]


def test_an_alias_continues_a_cases_history(site, http, project, send):
    site.api.upload(night(1), project)
    site.api.upload(night(2, ops=("matmul", "dense", *OPS[1:])), project)
    assert (
        "was " + bench_id("gemm")
        in Document(send(f"/{project}/aliases", old=bench_id("gemm"), new=bench_id("dense"))).text
    )
    assert "2 runs" in read(http, f"/{project}/case", id=bench_id("dense")).text


def test_a_pull_requests_finding_is_accepted_on_its_page(site, http, project, send):
    for number in (1, 2, 3):
        site.api.upload(night(number), project)
    site.api.upload(night(50, slow={"gemm": 2}, commits=[commit(50, 3)]), project, pr=5, merge_base=sha(3))
    form = read(http, f"/{project}/pull/5").form("Accept")
    assert "Pass." in Document(send(form.action, **form.values)).text


@pytest.mark.parametrize(
    ("fields", "said"),
    [({"action": "link", "url": "javascript:alert(1)"}, "url"), ({"action": "mute"}, "until"), ({}, "action")],
)
def test_a_bad_decision_is_explained_and_not_recorded(site, project, send, fields, said):
    assert said in Document(send(f"/{project}/findings/any/triage", **fields), 422).text.lower()
    assert site.api.get(f"/projects/{project}/triage")["items"] == []
