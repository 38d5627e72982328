"""A stand-in for the GitHub Actions runner: it runs the shell steps of a workflow, and of our action within it."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.support.shared_data import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
OUR_ACTION = "your-org/nightbench@main"
EXAMPLES = sorted((ROOT / "examples" / "workflows").glob("*.yml"))


def shell(script, cwd, variables):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=cwd, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def must_pass(done):
    assert done.returncode == 0, f"{done.args[-1]}\n{done.stdout}"


def expand(value, context):
    """Fills in `${{ name }}`. An output of a step that did not run is empty; any other unknown name is an error."""

    def look_up(match):
        return str(context.get(match[1], "") if match[1].startswith("steps.") else context[match[1]])

    return re.sub(r"\$\{\{ (.+?) \}\}", look_up, str(value).lower() if isinstance(value, bool) else str(value))


def run_action(inputs, context, cwd, variables):
    """Runs our action with the `nightbench` that is installed. Returns its last step's process, and its outputs."""
    defaults = {name: spec["default"] for name, spec in ACTION["inputs"].items() if "default" in spec}
    given = defaults | inputs | {"install": "false"}
    context = context | {f"inputs.{name}": expand(value, context) for name, value in given.items()}
    for step in ACTION["runs"]["steps"]:
        name, operator, text = re.fullmatch(r"(\S+) (==|!=) '(.*)'", step["if"]).groups()
        if (context[name] == text) != (operator == "=="):
            continue
        with tempfile.NamedTemporaryFile() as outputs:
            own = {name: expand(value, context) for name, value in step["env"].items()}
            done = shell(step["run"], cwd, variables | own | {"GITHUB_OUTPUT": outputs.name, "GITHUB_RUN_ATTEMPT": "1"})
            for name, value in (line.split("=", 1) for line in Path(outputs.name).read_text().splitlines()):
                context[f"steps.{step['id']}.outputs.{name}"] = value
        if done.returncode:
            break
    return done, {name: expand(spec["value"], context) for name, spec in ACTION["outputs"].items()}


def run_workflow(workflow, context, check_out, variables):
    """Runs the jobs in their order, each in a new folder, and expects every step to pass.

    Artifacts are kept in the folder `context["artifacts"]`.
    """
    for job in workflow["jobs"].values():
        if job.get("permissions", workflow["permissions"]).get("id-token") != "write":
            variables = {name: value for name, value in variables.items() if not name.startswith("ACTIONS_ID_TOKEN")}
        matrix = job.get("strategy", {}).get("matrix", {})
        for cell in [{f"matrix.{name}": value} for name, values in matrix.items() for value in values] or [{}]:
            cwd = Path(tempfile.mkdtemp(dir=context["runner.temp"]))
            for step in job["steps"]:
                if "run" in step:
                    own = {name: expand(value, context | cell) for name, value in step.get("env", {}).items()}
                    must_pass(shell(step["run"], cwd, variables | own))
                elif step["uses"] == OUR_ACTION:
                    must_pass(run_action(step["with"], context | cell, cwd, variables)[0])
                elif step["uses"].startswith("actions/upload-artifact@"):
                    shutil.copytree(cwd / step["with"]["path"], context["artifacts"] / step["with"]["name"])
                elif step["uses"].startswith("actions/download-artifact@"):
                    shutil.copytree(context["artifacts"] / step["with"]["name"], expand(step["with"]["path"], context))
                else:
                    assert step["uses"].startswith("actions/checkout@")
                    cwd = check_out()
