"""Kills the service with SIGKILL during concurrent uploads, again and again, and checks what it kept.

python -m benchmarks.durability [--kills 50] [--clients 4] [--database sqlite] [--seed 0]
"""

import argparse
import hashlib
import itertools
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from sqlalchemy import select

from nightbench_service.config import Config
from nightbench_service.db.tables import BlobRow, CommitRow, OutboxRow, RunRow, UploadRow
from nightbench_service.ingest.uploads import RUN_EVENTS
from nightbench_service.maintenance.reindex import reindex_project
from nightbench_service.projects import all_projects
from nightbench_service.service import Service
from tests.support.nights import night, sha
from tests.support.servers import running_postgres
from tests.support.service import Server, parts_of

PROJECTS = ("first", "second")
OPS = [f"op{number}" for number in range(60)]
# Longer than an upload takes, so that a kill can fall in any part of one.
LONGEST_DELAY_SECONDS = 0.5


@dataclass
class Upload:
    """Of every four, two are the shards of one night, one is a whole night and one a pull request's."""

    number: int
    run_id: int | None = None
    """Set once the service has acknowledged it."""
    files: dict[str, tuple[int, str]] = field(default_factory=dict)

    @property
    def project(self):
        return PROJECTS[self.number // 4 % len(PROJECTS)]

    @property
    def night(self):
        return self.number // 8 * 3 + max(self.number % 4, 1)

    @property
    def ops(self):
        return OPS[self.number % 4 :: 2] if self.number % 4 < 2 else OPS

    def send(self, api):
        log = random.Random(self.number).randbytes(50_000).hex().encode()
        parts = [*parts_of(night(self.night, ops=self.ops)), ("files", ("build.log", log))]
        self.files = {name: _fingerprint(data) for _, (name, data) in parts}
        shard = {"run_key": f"night {self.night}", "shards": 2, "shard": self.number % 4}
        fields = [shard, shard, {}, {"pr": self.number}][self.number % 4] | {"note": self.number}
        response = api.request("POST", f"/projects/{self.project}/runs", files=parts, data=fields)
        assert response.is_success, f"upload {self.number}: {response.text}"
        self.run_id = response.json()["id"]
        return response.status_code


def survive_kills(folder, database_url, *, kills, clients=4, seed=0):
    """Raises an AssertionError at the first upload that is lost or stored in part. Returns what it counted."""
    chance, numbers, uploads, tally = random.Random(seed), itertools.count(), {}, Counter()
    with (
        Server(folder, NIGHTBENCH_DATABASE_URL=database_url) as server,
        closing(Service.open(Config(database_url=database_url))) as service,
    ):
        for _ in range(kills):
            # With no connection of ours open, it is the service that has to recover SQLite's log.
            service.close()
            sent = _upload_until_killed(server, numbers, clients, chance.uniform(0, LONGEST_DELAY_SECONDS))
            uploads |= {upload.number: upload for upload in sent}
            server.start()
            stored = check_tables(service, uploads)
            check_runs(server.api, uploads, stored, {stored[u.number] for u in sent if u.number in stored})
            for upload in sent:
                if upload.run_id:
                    tally["acknowledged"] += 1
                else:
                    there = upload.number in stored
                    tally["interrupted, there whole" if there else "interrupted, not there"] += 1
                    assert upload.send(server.api) == (200 if there else 201), f"upload {upload.number}, sent again"
            tally["kills"] += 1
        stored = check_tables(service, uploads)
        reports = check_runs(server.api, uploads, stored, set(stored.values()))
        _check_against_a_rebuild(service, server.api, reports)
    return tally


def _upload_until_killed(server, numbers, clients, delay):
    sent, under_way = [], threading.Event()

    def client():
        try:
            while True:
                sent.append(upload := Upload(next(numbers)))
                upload.send(server.api)
                under_way.set()
        except httpx.TransportError:
            pass
        finally:
            under_way.set()

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client) for _ in range(clients)]
        under_way.wait()
        time.sleep(delay)
        assert server.process.poll() is None, server.log.read_text()
        server.kill()
    for future in running:
        future.result()
    return sent


def check_tables(service, uploads):
    """Every acknowledged upload is stored, and no row is left of any other. Returns each stored one's run."""
    with service.database.read() as connection:

        def column(column, *conditions):
            return set(connection.scalars(select(column).where(*conditions)))

        rows = connection.execute(select(UploadRow.id, UploadRow.run_id, UploadRow.fields)).all()
        stored = {int(row.fields["note"]): row.run_id for row in rows}
        assert len(stored) == len(rows), "an upload is stored twice"
        for upload in uploads.values():
            assert upload.run_id in (None, stored.get(upload.number)), f"upload {upload.number} is lost"

        kept = [uploads[number] for number in stored]
        assert column(RunRow.id) == set(stored.values()), "a run has no upload"
        assert column(BlobRow.sha256) == {digest for one in kept for _, digest in one.files.values()}
        commits = column(CommitRow.sha, CommitRow.description.is_not(None))
        assert commits == {sha(one.night) for one in kept if one.number % 4 != 3}
        for event in RUN_EVENTS:
            assert column(OutboxRow.key, OutboxRow.topic == event.topic) == {f"upload {row.id}" for row in rows}
        if service.database.is_sqlite:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
    return stored


def check_runs(api, uploads, stored, run_ids):
    """Each run has the files of its uploads byte for byte, and all their cases. Returns the reports."""
    reports = {}
    for run_id in run_ids:
        parts = [uploads[number] for number, stored_in in stored.items() if stored_in == run_id]
        run, reports[run_id] = api.get(f"/runs/{run_id}"), api.get(f"/runs/{run_id}/report")
        served = [(file["name"], _fingerprint(api.http.get(file["url"]).content)) for file in run["files"]]
        assert sorted(served) == sorted(file for part in parts for file in part.files.items()), f"files of run {run_id}"
        ops = sum(len(part.ops) for part in parts)
        judged = sum(case["outcome"] == "passed" for case in reports[run_id]["cases"])
        assert (run["tests"]["total"], run["benchmarks"]["total"], judged) == (ops, ops, 2 * ops), f"run {run_id}"
    return reports


def _check_against_a_rebuild(service, api, reports):
    """A kill during a replay must not leave a report that looks current and is not."""
    with service.database.read() as connection:
        projects = all_projects(connection)
    faults = []
    for project in projects:
        reindex_project(service, project, faults.append)
    assert not faults, faults
    for run_id, report in reports.items():
        assert api.get(f"/runs/{run_id}/report") == report, f"the report of run {run_id} was out of date"


def _fingerprint(data):
    return len(data), hashlib.sha256(data).hexdigest()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="By default, both.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for kind in [options.database] if options.database else ["sqlite", "postgresql"]:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url = f"sqlite:///{folder / 'nightbench.db'}"
            if kind == "postgresql":
                url = stack.enter_context(running_postgres(durable=True)).create_database()
            tally = survive_kills(folder, url, kills=options.kills, clients=options.clients, seed=options.seed)
        counts = "; ".join(f"{what}: {count}" for what, count in sorted(tally.items()))
        print(f"{kind}: none lost, none in part. {counts}", flush=True)


if __name__ == "__main__":
    main()
