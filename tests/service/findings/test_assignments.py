"""A finding's assignee, and the findings that are one's own."""

from tests.support.nights import night
from tests.support.servers import sqlite_only
from tests.support.service import make_token

FINDINGS = "/projects/kernels/findings"


def failing(number):
    return night(number, ops=("gemm", "relu"), failing=["relu"] if number > 1 else [])


def assign(api, finding, assignee, project="kernels"):
    return api.request("PUT", f"/projects/{project}/findings/{finding}/assignee", json={"assignee": assignee})


def mine(api, token):
    return [(one["project"], one["id"]) for one in api.call("GET", "/findings/mine", token=token)["items"]]


def test_an_assignee_follows_the_finding_through_replays(api, service):
    _, first, _ = (api.upload(failing(number)) for number in (1, 2, 3))
    ada, bo = (make_token(service, "triage", "kernels", name) for name in ("ada", "bo"))
    [old] = api.get(FINDINGS)["items"]
    assert assign(api, old["id"], "ada").json().items() >= {"assignee": "ada", "assigned_by": "admin"}.items()

    invalid = api.post(f"/runs/{first}/triage", {"action": "invalidate"})
    [new] = api.get(FINDINGS, assignee="ada")["items"]
    assert new["id"] != old["id"]
    assert mine(api, ada) == [("kernels", new["id"])]

    assign(api, old["id"], "bo")
    api.call("DELETE", f"/projects/kernels/triage/{invalid['id']}")
    assert (mine(api, ada), mine(api, bo)) == ([], [("kernels", old["id"])])

    assert assign(api, old["id"], None).json()["assignee"] is None
    assert api.get(FINDINGS, assignee="bo")["items"] == []


@sqlite_only
def test_mine_are_open_and_of_projects_that_one_can_see(api, service):
    for project in ("kernels", "other"):
        for number in (1, 2):
            api.upload(failing(number), project)
    everywhere = make_token(service, "triage", None, "anonymous")
    ids = {project: api.get(f"/projects/{project}/findings")["items"][0]["id"] for project in ("kernels", "other")}
    for project, finding in ids.items():
        assign(api, finding, "anonymous", project)
    api.call("PATCH", "/projects/other", json={"private": True})

    assert mine(api, everywhere) == list(ids.items())
    assert mine(api, make_token(service, "read", "kernels", "anonymous")) == [("kernels", ids["kernels"])]
    assert mine(api, None) == []
    api.upload(night(3, ops=("gemm", "relu")))
    assert mine(api, everywhere) == [("other", ids["other"])]

    make_token(service, "upload", "kernels", "ci")
    make_token(service, "triage", "other", "elsewhere")
    for name in ("@nobody", "ci", "elsewhere"):
        assert "is no person or token that may triage" in assign(api, ids["kernels"], name).json()["detail"]
