import pytest

from nightbench_schemas.leases import AB_FILE, AbRecord
from tests.service.fleet.world import World
from tests.support.fleet import investigate
from tests.support.nights import bench_id, commit, night, sha
from tests.support.servers import sqlite_only
from tests.support.service import make_token, parts_of

pytestmark = sqlite_only

COMMITS = [commit("p", "b"), commit("b", 2, paths=["kernels/gemm.py"])]


def upload_pull_request(fleet, role, number=3):
    for night_number in (1, 2):
        fleet.api.upload(night(night_number))
    snapshot = night(number, commit=sha("p"), commits=COMMITS, slow={"gemm": 1.4}, packages={"torch": "ci"})
    token = make_token(fleet.service, role, "kernels", f"{role} {number}")
    fleet.api.upload(snapshot, pr=7, merge_base=sha("b"), token=token)
    investigate(fleet.service)


def test_an_ab_is_queued_once_and_settles_the_gate(fleet):
    fleet.announce()
    for number in (3, 4):
        upload_pull_request(fleet, "upload", number)

    [job] = fleet.jobs()
    assert (job["kind"], job["commit"], job["base"]) == ("pull_request", sha("p"), sha("b"))
    result = World({"b": [2], "p": ["b"]}, {}).ab(sha("b"), sha("p"), [bench_id("gemm")])
    base, head = (night(5, commit=sha(name), slow={"gemm": 1.4}, packages={"torch": "worker"}) for name in "bp")
    record = AbRecord(result=result, base_files={name: data.decode() for _, (name, data) in parts_of(base)})
    assert fleet.claim().send(head, ("files", (AB_FILE, record.model_dump_json()))).is_success
    assert fleet.api.get(f"/projects/kernels/commits/{sha('p')}/gate", pr=7)["status"] == "pass"


@pytest.mark.parametrize(("role", "has_worker"), [("pull_request", True), ("upload", False)])
def test_none_is_queued_without_a_worker_or_the_right_to_queue(fleet, role, has_worker):
    if has_worker:
        fleet.announce()

    upload_pull_request(fleet, role)

    assert fleet.jobs() == []
