"""`nightbench job`, for what needs no worker."""

import json
import subprocess

from tests.support.service import NIGHTBENCH


def test_jobs_are_queued_listed_cancelled_and_retried(server):
    def job(*words):
        given = server.client_environment | {"NIGHTBENCH_PROJECT": "kernels"}
        done = subprocess.run([*NIGHTBENCH, "job", *words], env=given, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    server.api.post("/projects", {"name": "kernels"})
    presence = {"name": "box", "testbed": "[bold]rig", "devices": ["0"], "projects": ["kernels"], "version": "1"}
    server.api.post("/workers/presence", presence)
    assert [each["shard"] for each in json.loads(job("queue", "--shards=2", "--json")[1])["items"]] == [1, 2]
    assert job("cancel", "1") == (
        0,
        f"Job 1 (main 1/2 on [bold]rig) is cancelled: {server.url}/kernels/jobs/1\nCancelled by admin.\n",
    )
    listed = "2 run main 2/2 [bold]rig queued A worker is free, and should take it in a moment."
    assert job("list", "--state=unfinished")[1].splitlines()[1].split() == listed.split()
    assert "is queued" in job("retry", "1")[1]
    assert job("workers")[1].splitlines()[1].split() == ["box", "[bold]rig", "1", "online", "kernels"]
    assert job("show", "9") == (2, "error: project 'kernels' has no job 9\n")
