import json
import subprocess

import pytest

from nightbench_snapshots.write import write_snapshot
from tests.support.nights import bench_id, night, sha
from tests.support.servers import require
from tests.support.service import ADMIN_TOKEN, clean_environment
from tests.web.reading import read

GEMM = bench_id("gemm")
ANSWERS = {
    "Create a private project": lambda got: got["private"],
    "Make a token for CI": lambda got: got["secret"],
    "Upload a run": lambda got: got["created"],
    "Upload a pull request's run": lambda got: got["comparison_url"].endswith("/pull/34"),
    "Ask whether a commit passes": lambda got: got["status"] == "fail",
    "List the runs that failed": lambda got: [run["commit"] for run in got["items"]] == [sha(5)],
    "See what regressed or broke in a run": lambda got: [case["id"] for case in got["cases"]] == [GEMM],
    "Compare two commits": lambda got: [case["id"] for case in got["cases"]] == [GEMM],
    "Follow one case through time": lambda got: len(got["items"]) == 5,
    "Get the mean speed against rivals": lambda got: list(got["overall"]["rivals"]) == ["torch"],
    "List the open regressions": lambda got: got["items"][0]["cases"] == [GEMM],
    "Accept a slowdown as the new level": lambda got: got["action"] == "accept",
    "Queue a run on a worker": lambda got: got["items"][0]["state"] == "queued",
    "Change a setting": lambda got: got["settings"]["verdicts"]["min_change"] == 0.02,
}


@pytest.fixture(scope="module")
def document(site):
    return site.api.http.get("/openapi.json").json()


def operations(document):
    return [operation for methods in document["paths"].values() for operation in methods.values()]


def fields_without_meaning(schema, document, owner):
    """Of this part of the document, and of every model that it refers to."""
    if isinstance(schema, list):
        for item in schema:
            yield from fields_without_meaning(item, document, owner)
    elif isinstance(schema, dict) and "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        yield from fields_without_meaning(document["components"]["schemas"][name], document, name)
    elif isinstance(schema, dict):
        yield from (f"{owner}.{key}" for key, one in schema.get("properties", {}).items() if not one.get("description"))
        yield from fields_without_meaning(list(schema.values()), document, owner)


def test_every_parameter_and_every_field_of_a_request_has_a_meaning(document):
    lacking = set()
    for operation in operations(document):
        name = operation["operationId"]
        lacking |= {f"{name}: {one['name']}" for one in operation.get("parameters", ()) if not one.get("description")}
        lacking.update(fields_without_meaning(operation.get("requestBody"), document, name))
    assert sorted(lacking) == []


def test_the_page_shows_the_meanings_of_parameters_and_of_an_uploads_fields(http):
    page = read(http, "/docs")
    assert "limit integer The most items that a page holds." in page.section("list_runs")
    assert "The commit at which the pull request left that branch." in page.section("upload_run")


def test_each_example_does_its_job_as_the_page_prints_it(site, http, project, tmp_path):
    require("curl")
    for number in range(1, 5):
        site.api.upload(night(number), project, imported=True)
    write_snapshot(night(5, slow={"gemm": 2}), tmp_path)
    variables = {"NIGHTBENCH_URL": site.url, "NIGHTBENCH_TOKEN": ADMIN_TOKEN, "PROJECT": project, "no_proxy": "*"}
    variables |= {"COMMIT": sha(5), "BASE": sha(4), "CASE": GEMM}
    examples = read(http, "/docs").root.xpath("//*[@id='examples']/details")
    commands = {one.findtext("summary/b"): one.findtext(".//pre/code") for one in examples}
    assert list(commands) == list(ANSWERS)
    for job, command in commands.items():
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=clean_environment(**variables), capture_output=True
        )
        assert done.returncode == 0, (job, done.stderr)
        answer = json.loads(done.stdout)
        assert "detail" not in answer, (job, answer)
        assert ANSWERS[job](answer), (job, answer)
        if job == "Upload a run":
            variables["RUN"] = str(answer["id"])
        if job == "List the open regressions":
            variables["FINDING"] = answer["items"][0]["id"]
