"""A project, and a worker that the test plays through the REST API."""

import uuid
from datetime import timedelta

import pytest
from sqlalchemy import update

from nightbench_schemas.leases import Ending
from nightbench_service.db.tables import JobRow
from nightbench_service.db.tables.base import now
from nightbench_service.fleet.leases import reap
from nightbench_service.projects import find_project
from tests.support.service import ADMIN_TOKEN, parts_of

JOBS = "/projects/kernels/jobs"


class Held:
    def __init__(self, api, order, lease):
        self.api, self.order, self.lease, self.id = api, order, lease, order["job"]
        self.path = f"/projects/{order['project']}/jobs/{self.id}"

    def post(self, action, **body):
        return self.api.request("POST", f"{self.path}/{action}", json={"lease": self.lease, **body})

    def end(self, outcome, **body):
        response = self.post("end", outcome=outcome, **body)
        assert response.is_success, response.text
        return response.json()

    def send(self, snapshot, *extra):
        ending = Ending(lease=self.lease, outcome="done", seconds=3).model_dump_json()
        return self.api.request(
            "POST", f"{self.path}/runs", files=[*parts_of(snapshot), *extra], data={"ending": ending}
        )


class Fleet:
    testbed = "NVIDIA H200"

    def __init__(self, service, api):
        self.service, self.api = service, api
        api.post("/projects", {"name": "kernels"})

    @property
    def project(self):
        with self.service.database.read() as connection:
            return find_project(connection, "kernels")

    def configure(self, **fleet):
        self.api.call("PATCH", "/projects/kernels", json={"settings": {"fleet": fleet}})

    def queue(self, project="kernels", **fields):
        items = self.api.post(f"/projects/{project}/jobs", {"testbed": self.testbed, **fields})["items"]
        return [job["id"] for job in items]

    def job(self, job):
        return self.api.get(f"{JOBS}/{job}")

    def jobs(self, **filters):
        return self.api.get(JOBS, **filters)["items"]

    def runs(self):
        return self.api.get("/projects/kernels/runs")["items"]

    def findings(self, **filters):
        return self.api.get("/projects/kernels/findings", **filters)["items"]

    def presence(self, **fields):
        return {
            "name": "one",
            "testbed": self.testbed,
            "devices": ["0"],
            "projects": ["kernels"],
            "version": "1",
        } | fields

    def announce(self, token=ADMIN_TOKEN, **fields):
        self.api.call("POST", "/workers/presence", token=token, json=self.presence(**fields))

    def claim(self, token=ADMIN_TOKEN, lease=None, **fields):
        body = {"worker": self.presence(**fields), "device": "0", "lease": lease or uuid.uuid4().hex}
        order = self.api.call("POST", "/workers/claim", token=token, json=body)["order"]
        return order and Held(self.api, order, body["lease"])

    def backdate(self, column, hours=1):
        with self.service.database.write() as connection:
            connection.execute(update(JobRow).values({column: now() - timedelta(hours=hours)}))

    def lose_leases(self):
        self.backdate("lease_until")
        reap(self.service, self.project)


@pytest.fixture
def fleet(service, api):
    return Fleet(service, api)
