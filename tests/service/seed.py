"""A project with a little of everything, and ways to tell whether two services hold the same."""

from contextlib import closing, contextmanager

from fastapi.testclient import TestClient
from sqlalchemy import select

from nightbench_service.api.app import create_api
from nightbench_service.config import Config
from nightbench_service.db import tables
from nightbench_service.service import Service
from tests.support.nights import FIRST_NIGHT, OPS, bench_id, commit, night, sha
from tests.support.service import ADMIN_TOKEN, Api, parts_of

UNDATED = b'<testsuite><testcase classname="a" name="b"/></testsuite>'


def seed_runs(api, project="kernels"):
    """Returns the ids of the runs, by what is special about each."""
    runs = {f"night {number}": api.upload(night(number), project) for number in range(1, 6)}
    lost = [commit(6, 5, paths=["kernels/gemm.py"]).model_dump(mode="json")]
    api.post(f"/projects/{project}/commits", {"commits": lost, "head": sha(6), "date": "2026-01-07T02:00:00Z"})
    runs["slow"] = api.upload(night(7, slow={"gemm": 2}, failing=["relu"]), project)

    shards = {"run_key": "night-8", "shards": 2}
    for shard, ops, failing in (("1", OPS[:4], ["softmax"]), ("2", OPS[4:], ["relu"]), ("1", OPS[:4], [])):
        part = night(8, slow={"gemm": 2}, failing=failing, ops=ops)
        runs["sharded"] = api.upload(part, project, shard=shard, **shards)

    change = night(50, slow={"topk": 3}, commits=[commit(50, 4)])
    runs["pull request"] = api.upload(change, project, pr=12, branch="faster-topk", merge_base=sha(4))
    fields = {"commit": sha(3), "testbed": "rack 2/µ", "date": FIRST_NIGHT.isoformat(), "note": "=1+1 <b>"}
    runs["overridden"] = api.upload(night(60, commits=[]), project, **fields)
    odd = [
        ("files", ("report.junit", UNDATED)),
        ("files", ("logs/.core", bytes(range(256)))),
        ("files", ("empty", b"")),
    ]
    runs["undated"] = api.call("POST", f"/projects/{project}/runs", files=odd)["id"]
    half = parts_of(night(9, ops=OPS[:2]))
    fields = {"branch": "release", "run_key": "half", "shards": 2, "shard": "1"}
    runs["incomplete"] = api.call("POST", f"/projects/{project}/runs", files=half, data=fields)["id"]
    return runs


def seed_triage(api, runs, project="kernels"):
    """One decision of most kinds. The `gemm` regression is accepted, and the `relu` failure stays open."""
    findings = api.get(f"/projects/{project}/findings", testbed="NVIDIA H200", branch="main")["items"]
    regression, failure = (next(f["id"] for f in findings if f["kind"] == kind) for kind in ("regression", "failure"))
    for finding, decision in (
        (failure, {"action": "acknowledge", "note": "Looking at it."}),
        (failure, {"action": "link", "url": "https://example.com/issues/1"}),
        (failure, {"action": "mute", "until": "2999-01-01T00:00:00Z"}),
        (regression, {"action": "accept", "note": "The price of exact rounding."}),
    ):
        api.post(f"/projects/{project}/findings/{finding}/triage", decision)
    api.post(f"/runs/{runs['night 2']}/triage", {"action": "invalidate", "note": "The card was shared."})
    undone = api.post(f"/runs/{runs['night 4']}/triage", {"action": "break"})
    api.call("DELETE", f"/projects/{project}/triage/{undone['id']}")
    api.post(f"/projects/{project}/aliases", {"old": "a::b", "new": bench_id("gemm")})


def seed_work(api, project="kernels", worker="bench-01", testbed="NVIDIA H200"):
    """A running job, its worker, and an address that is never contacted, since tests run no tasks."""
    presence = {"name": worker, "testbed": testbed, "devices": ["0"], "projects": [project], "version": "0.1.0"}
    [job] = api.post(f"/projects/{project}/jobs", {"testbed": testbed, "commit": sha(1)})["items"]
    api.post("/workers/presence", presence)
    assert api.post("/workers/claim", {"worker": presence, "device": "0", "lease": sha(project)[:32]})["order"]
    address = api.post(
        f"/projects/{project}/addresses", {"kind": "webhook", "address": f"https://chat.invalid/{project}"}
    )
    return {"job": job["id"], "address": address["id"]}


def all_runs(api, project="kernels"):
    return api.get(f"/projects/{project}/runs", limit=10_000)["items"]


def all_rows(service):
    """Without the projects' revisions, which count each taking of their locks."""
    kept = {
        name: [column for column in table.c if column is not tables.ProjectRow.__table__.c.revision]
        for name, table in tables.metadata.tables.items()
    }
    with service.database.read() as connection:
        return {name: sorted(map(tuple, connection.execute(select(*kept[name]))), key=repr) for name in kept}


def opened(database_url):
    return closing(Service.open(Config(database_url=database_url, admin_token=ADMIN_TOKEN)))


@contextmanager
def api_of(service):
    with TestClient(create_api(service, tasks=[])) as http:
        yield Api(http)
