"""What a gate must never say, over generated projects. `NIGHTBENCH_TEST_SEEDS=200` tries that many."""

import os

import pytest

from tests.service.generated import Project
from tests.support.servers import sqlite_only

# By default: a matrix, two slowdowns that the noise model alone lets through, and a base that lacks a shard.
SEEDS = range(int(count)) if (count := os.environ.get("NIGHTBENCH_TEST_SEEDS")) else (6, 12, 15, 40)


class Engineer:
    """Triages at random while results arrive, and remembers what was accepted."""

    def __init__(self, api, project):
        self.api, self.project, self.accepted = api, project, []

    def look_at(self, run_id, revision):
        chance, api = self.project.chance, self.api
        findings = [found for found in api.get(f"/runs/{run_id}/report")["findings"] if not found["inherited"]]
        if not findings:
            return
        finding, action = chance.choice(findings), chance.choice(["accept", "accept", "acknowledge", "undo"])
        path = f"/runs/{run_id}/findings/{finding['id']}/triage"
        decision = api.post(path, {"action": "accept" if action == "undo" else action})
        if action == "undo":
            assert api.request("DELETE", f"/projects/kernels/triage/{decision['id']}").is_success
        elif action == "accept":
            self.accepted.append((revision, finding))

    def has_accepted(self, revision, key, case):
        """Whether somebody accepted this case while it was failing, or about as slow as it is here."""
        op = key[1]
        return any(
            case in finding["cases"]
            and (
                finding["kind"] == "failure"
                or (
                    finding["kind"] == "regression"
                    and revision.factors[key] < 2 * max(seen.factors[one, op] for one in self.project.legs)
                )
            )
            for seen, finding in self.accepted
        )


@sqlite_only
@pytest.mark.parametrize("seed", SEEDS)
def test_no_pass_hides_a_regression_and_no_fail_blames_a_change_of_nothing(api, seed):
    project = Project(seed)
    engineer = Engineer(api, project)

    def gate(revision):
        pull = {"pr": revision.pr} if revision.pr else {}
        return api.get(f"/projects/kernels/commits/{revision.commit.sha}/gate", **pull)

    for upload in project.uploads:
        run_id = api.upload(upload.snapshot, **upload.fields)
        if project.chance.random() < 0.25:
            engineer.look_at(run_id, upload.revision)

    for number, revision in enumerate(project.revisions):
        unaccepted = [trouble for trouble in revision.troubles() if not engineer.has_accepted(revision, *trouble)]
        if unaccepted:
            assert gate(revision)["status"] != "pass", f"commit {number} hides {unaccepted}"
    for revision in project.harmless:
        assert gate(revision)["status"] != "fail", gate(revision)["reasons"]
    for pr, head in project.heads.items():
        assert head.commit.sha == api.get("/projects/kernels/runs", pr=pr)["items"][0]["commit"]
