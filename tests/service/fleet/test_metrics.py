"""What `/metrics` and `/workers` show, and to whom."""

from prometheus_client.parser import text_string_to_metric_families

from tests.support.nights import night, sha
from tests.support.servers import sqlite_only
from tests.support.service import bearer, make_token


def test_metrics_count_what_is_stored(fleet):
    fleet.announce(devices=["0", "1"])
    fleet.api.upload(night(1))
    fleet.queue(commit=sha(2))
    fleet.claim().send(night(2, failing=["gemm"]))
    fleet.queue(shards=2, testbed='a "quoted" \\ rig')
    families = text_string_to_metric_families(fleet.api.http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]

    def value(name, **labels):
        (found,) = [
            each for each in samples if each.name == f"nightbench_{name}" and labels.items() <= each.labels.items()
        ]
        return found.value

    assert (value("jobs", state="done"), value("jobs", state="queued", testbed='a "quoted" \\ rig')) == (1, 2)
    assert (value("runs"), value("device_seconds_total", testbed=fleet.testbed), value("job_attempts_total")) == (
        2,
        3,
        1,
    )
    assert (value("open_findings", kind="failure"), value("latest_run_status", status="fail")) == (1, 1)
    assert value("latest_run_timestamp_seconds") == night(2).meta.date.timestamp()
    assert value("worker_devices", state="online") == 2


@sqlite_only
def test_outsiders_see_nothing_of_a_private_project(fleet, service):
    fleet.api.post("/projects", {"name": "secret", "private": True})
    fleet.announce(projects=["kernels", "secret"])
    fleet.announce(name="secret-box", testbed="secret-card", projects=["secret"], builtin=True)
    fleet.announce(make_token(service, "runner", "secret"), name="secret-own", testbed="secret-card", builtin=True)
    fleet.api.upload(night(1, gpu="secret-card"), "secret")
    (job,) = fleet.queue("secret")
    fleet.claim(projects=["secret"])

    for token, sees in (
        (None, False),
        (make_token(service, "admin", "kernels"), False),
        (make_token(service, "read", "secret"), True),
    ):
        for path in ("/metrics", "/api/v1/workers"):
            assert ("secret" in fleet.api.http.get(path, headers=bearer(token)).text) == sees
        workers = fleet.api.call("GET", "/workers", token=token)["items"]
        assert [each["id"] for each in workers[0]["jobs"]] == ([job] if sees else [])
        assert fleet.api.request("GET", f"/projects/secret/jobs/{job}", token).status_code == (200 if sees else 404)
    assert fleet.api.request("GET", f"/projects/kernels/jobs/{job}").status_code == 404
