"""The CI guide, the example workflows and the action, run as they are written."""

import inspect
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer
import yaml

from nightbench import Client
from tests.client.helpers import github_variables, pull_request_variables, workflow_run_variables
from tests.client.library import TESTBED, create_library, kernels
from tests.client.workflows import ACTION, EXAMPLES, OUR_ACTION, must_pass, run_action, run_workflow, shell
from tests.support.github import ACTIONS_TOKEN, running_github
from tests.support.servers import require
from tests.support.service import ADMIN_TOKEN
from tests.support.shared_data import ROOT

GUIDE, REFERENCE = ((ROOT / "docs" / name).read_text() for name in ("ci.md", "client.md"))


def blocks(page, language):
    return [text for name, text in re.findall(r"^```(\w*)\n(.*?)^```", page, re.M | re.S) if name == language]


PIPELINES = {text.partition("\n")[0].removeprefix("# "): text for text in blocks(GUIDE, "yaml")}
WORKFLOWS = {path.name: path.read_text() for path in EXAMPLES} | {
    "guide.yml": PIPELINES[".github/workflows/pull-request.yml"]
}


@pytest.fixture
def ci(nightbench, client, project, tmp_path):
    """A library whose main branch has been measured twice, with a harmless pull request 7."""
    origin = create_library(tmp_path / "origin")
    for subject in ("Reword", "Reword again"):
        base = origin.commit(subject, {"README.md": subject})
        nightbench("run", "--out", tmp_path / base, cwd=origin.path)
        nightbench("upload", tmp_path / base, cwd=origin.path)
    trust = {"repository": "acme/kernels", "reporting_workflow": "report.yml"}
    client.request("POST", f"/projects/{project}/trusted-repositories", json=trust)
    origin.branch("feature")
    head = origin.commit("Add a note", {"NOTES.md": "Nothing gets slower."})
    folders = (tmp_path / f"job{number}" for number in itertools.count())
    with running_github() as github:
        github.open_pull(7, head, base)
        variables = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTBENCH_")}
        variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), variables["PATH"]])
        yield SimpleNamespace(
            origin=origin,
            base=base,
            head=head,
            github=github,
            check_out=lambda: origin.clone(next(folders)).path,
            # Tests share one service, so each has a project of its own for the guide's `kernels`.
            own=lambda text: re.sub(r"(--project |project: |\(\")kernels", rf"\g<1>{project}", text),
            variables=variables | {"GITHUB_API_URL": github.api_url},
            secrets={"NIGHTBENCH_URL": client.url, "NIGHTBENCH_TOKEN": ADMIN_TOKEN},
            context={
                "vars.NIGHTBENCH_URL": client.url,
                "runner.temp": tmp_path,
                "artifacts": tmp_path / "artifacts",
                "github.token": ACTIONS_TOKEN,
                "github.run_id": 42,
            },
        )


def test_no_block_of_the_guide_is_left_out():
    assert GUIDE.count("```") == 2 * (len(blocks(GUIDE, "sh")) + len(PIPELINES))
    assert set(PIPELINES) == {".github/workflows/pull-request.yml", ".gitlab-ci.yml", ".buildkite/pipeline.yml"}


def test_the_guides_shell_commands(ci, client, project, tmp_path):
    checkout = ci.check_out()
    variables = ci.variables | ci.secrets | pull_request_variables(tmp_path, 7, ci.head, ci.base)
    for script in blocks(GUIDE, "sh"):
        must_pass(shell(ci.own(script), checkout, variables | {"GITHUB_TOKEN": ACTIONS_TOKEN}))
    assert {path.name for path in checkout.glob("gate.*")} == {"gate.md", "gate.xml", "gate.json"}
    assert len(ci.github.comments[7]) == 1
    assert [run.awaited_shards for run in client.runs(project) if run.run_key] == [0]


@pytest.mark.parametrize("provider", ["gitlab", "buildkite"])
def test_the_guides_pipelines(ci, client, project, provider):
    if provider == "gitlab":
        job = yaml.safe_load(PIPELINES[".gitlab-ci.yml"])["nightbench"]
        commands, artifact = job["script"], job["artifacts"]["reports"]["junit"]
        variables = {"GITLAB_CI": "true", "CI_COMMIT_SHA": ci.head, "CI_MERGE_REQUEST_IID": "7"}
        variables |= {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_MERGE_REQUEST_DIFF_BASE_SHA": ci.base}
    else:
        (job,) = yaml.safe_load(PIPELINES[".buildkite/pipeline.yml"])["steps"]
        commands, artifact = job["commands"], job["artifact_paths"]
        variables = {"BUILDKITE": "true", "BUILDKITE_COMMIT": ci.head, "BUILDKITE_PULL_REQUEST": "7"}
        variables |= {"BUILDKITE_PULL_REQUEST_BASE_BRANCH": "main"}
    checkout = ci.check_out()
    must_pass(shell(ci.own("\n".join(commands)), checkout, ci.variables | ci.secrets | variables))
    assert (checkout / artifact).is_file()
    assert [(run.commit, run.merge_base) for run in client.runs(project, pr=7)] == [(ci.head, ci.base)]


@pytest.mark.parametrize("name", [name for name in WORKFLOWS if name not in ("site.yml", "measure.yml", "report.yml")])
def test_workflows(ci, issuer, client, project, tmp_path, name):
    workflow = yaml.safe_load(ci.own(WORKFLOWS[name]))
    # YAML reads the key `on` as true.
    if is_pull_request := workflow[True] == "pull_request":
        variables = pull_request_variables(tmp_path, 7, ci.head, ci.base)
        variables |= issuer.job_variables("pull_request", "refs/pull/7/merge")
    elif workflow[True] == "merge_group":
        ref = f"refs/heads/gh-readonly-queue/main/pr-7-{ci.base}"
        ci.origin.branch(ref.removeprefix("refs/heads/"))
        variables = github_variables(tmp_path, ref, ci.head, {"merge_group": {"base_sha": ci.base}})
        variables |= issuer.job_variables("merge_group", ref)
    else:
        ci.origin.git("checkout", "--quiet", "-B", "main")
        variables = github_variables(tmp_path, "refs/heads/main", ci.head) | issuer.job_variables(
            next(iter(workflow[True]))
        )
    run_workflow(workflow, ci.context, ci.check_out, ci.variables | variables)
    (run,) = client.runs(project, commit=ci.head)
    pr = 7 if workflow[True] in ("pull_request", "merge_group") else None
    assert (run.status, run.pr, run.benchmarks.total) == ("pass", pr, 12)
    assert pr is None or ci.github.statuses[ci.head][-1]["state"] == "success"
    assert len(ci.github.comments[7]) == is_pull_request


def test_the_two_workflows_report_a_forks_pull_request_whatever_its_files_say(ci, issuer, client, project, tmp_path):
    measure, report = (yaml.safe_load(ci.own(WORKFLOWS[name])) for name in ("measure.yml", "report.yml"))
    assert (measure["permissions"], report[True]["workflow_run"]["workflows"]) == (
        {"contents": "read"},
        [measure["name"]],
    )
    ci.github.git = ci.origin
    ci.github.open_pull(7, ci.head, ci.base, branch="main", source="stranger/kernels")
    ci.github.open_pull(8, ci.base, ci.base, branch="main", source="another/kernels")
    run_workflow(
        measure, ci.context, ci.check_out, ci.variables | pull_request_variables(tmp_path, 7, ci.head, ci.base)
    )

    meta = ci.context["artifacts"] / "nightbench-results" / "meta.json"
    lies = {"pr": 8, "branch": "main", "merge_base": "f" * 40, "run_key": "night", "run_url": "https://evil.example"}
    meta.write_text(json.dumps(json.loads(meta.read_text()) | lies))
    variables = workflow_run_variables(tmp_path, ci.head) | issuer.job_variables("workflow_run", workflow="report.yml")
    # With None for `check_out`, a checkout fails the test.
    run_workflow(report, ci.context, None, ci.variables | variables)

    (run,) = client.runs(project, commit=ci.head)
    assert (run.status, run.pr, run.branch, run.merge_base) == ("pass", 7, "stranger:main", ci.base)
    assert (run.run_key, run.run_url.endswith("/actions/runs/41")) == ("pull/7/night", True)
    assert ([len(ci.github.comments[pr]) for pr in (7, 8)], ci.github.statuses[ci.head][-1]["state"]) == (
        [1, 0],
        "success",
    )


def test_the_action_fails_its_step_and_says_why(ci, nightbench, client, project, tmp_path):
    head = ci.origin.commit("Slow op3", kernels(op3=0.8))
    results = "my $(results) *"
    nightbench("run", "--out", results, cwd=ci.origin.path)
    variables = ci.variables | pull_request_variables(tmp_path, 7, head, ci.base)
    inputs = {"url": client.url, "token": ADMIN_TOKEN, "project": project, "github-token": ""}
    for more, outcome in (
        ({"results": f"{results}\n\n", "required-testbeds": f"{TESTBED}\n"}, (1, "fail")),
        ({"required-testbeds": "AMD Instinct MI300X"}, (3, "inconclusive")),
    ):
        done, outputs = run_action(inputs | more, ci.context, ci.origin.path, variables)
        assert (done.returncode, outputs["status"]) == outcome, done.stdout
    assert ci.github.requests == []


def test_actionlint(tmp_path):
    """actionlint checks a local action's inputs but not its steps, so these are also given to it as a workflow."""
    folder = tmp_path / ".github" / "workflows"
    folder.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    for name, text in WORKFLOWS.items():
        (folder / name).write_text(text.replace(OUR_ACTION, "./"))
    outputs = {name: spec["value"] for name, spec in ACTION["outputs"].items()}
    as_workflow = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}},
        "jobs": {"action": {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}},
    }
    (folder / "action-steps.yml").write_text(yaml.safe_dump(as_workflow))
    done = subprocess.run([require("actionlint"), "-verbose"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Linting {len(WORKFLOWS) + 1} files" in done.stderr


def test_the_references_examples(ci, nightbench, project, tmp_path, capsys):
    (settings,), (script,) = blocks(REFERENCE, "toml"), blocks(REFERENCE, "python")
    (tmp_path / "settings.toml").write_text(settings)
    nightbench("project", "set", project, "--settings", "settings.toml")
    exec(ci.own(script), {})
    assert ci.base[:12] in capsys.readouterr().out


def test_every_option_method_and_input_is_documented():
    for entry in entry_points(group="nightbench.commands"):
        if entry.name in ("show", "diff", "upload", "import", "gate", "project"):
            app = entry.load()
            if not isinstance(app, typer.Typer):
                app = typer.Typer(add_completion=False)
                app.command()(entry.load())
            command = typer.main.get_command(app)
            commands = getattr(command, "commands", {"": command}).values()
            options = {name for each in commands for parameter in each.params for name in parameter.opts}
            section = re.search(rf"^## {entry.name}\n.*?^## ", REFERENCE, re.M | re.S)[0]
            assert {name for name in options if name.startswith("--") and name not in section} <= {"--url"}
    methods = [name for name, _ in inspect.getmembers(Client, inspect.isfunction) if not name.startswith("_")]
    assert [name for name in methods if f"`{name}`" not in REFERENCE] == []
    assert [name for name in ACTION["inputs"] if f"`{name}`" not in GUIDE] == []
