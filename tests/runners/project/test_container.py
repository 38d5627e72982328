"""No container engine runs here, so a stand-in executable answers as Docker does and runs the command on the host."""

import json
import sys

import pytest

from nightbench_runners.errors import RunError
from tests.runners.projects import QUICK, card, outcomes, probe, run

ENGINE = f"""#!{sys.executable} -S
import json, os, sys
PATH = os.path.dirname(sys.executable) + ":/bin"
here, arguments = os.path.dirname(sys.argv[0]), sys.argv[1:]
with open(here + "/calls", "a") as calls:
    print(json.dumps(arguments), file=calls)
if arguments[0] == "pull":
    if arguments[1] == "absent":
        sys.exit("manifest unknown")
    open(here + "/pulled", "w")
elif arguments[0] == "image":
    if arguments[2] == "local":
        print(json.dumps([dict(Id="1d", RepoDigests=[])]))
    elif os.path.exists(here + "/pulled"):
        print(json.dumps([dict(Id="sha256:1d", RepoDigests=["example.org/kernels@sha256:d1"])]))
    else:
        sys.exit("No such image")
elif arguments[0] == "run":
    image = arguments.index("sha256:1d")
    variables = dict(each[6:].split("=", 1) for each in arguments[:image] if each.startswith("--env="))
    os.execvpe(arguments[image + 1], arguments[image + 1 :], dict(variables, PATH=PATH))
"""
SCRIPTS = '[suites.a]\nscripts = "*.sh"\n'


def engine(folder, image, name="docker"):
    (folder / name).write_text(ENGINE)
    (folder / name).chmod(0o755)
    return f'image = "{image}"\nengine = "{folder / name}"\n'


def calls(folder, verb):
    return [call for line in (folder / "calls").read_text().splitlines() if (call := json.loads(line))[0] == verb]


def test_suites_run_in_the_image_whose_digest_is_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTBENCH_IMAGE_DIGEST", "sha256:the-runners-own")
    monkeypatch.setenv("HOST_ONLY", "1")
    test = """
        import getpass, os, nightbench_runners.measured
        def test_inside():
            assert "HOST_ONLY" not in os.environ
            assert nightbench_runners.measured.__file__.startswith(os.environ["NIGHTBENCH_SCRATCH"])
            assert os.path.exists(os.path.expanduser("~/built"))
            assert (getpass.getuser(), os.environ["PIP_BREAK_SYSTEM_PACKAGES"]) == ("nightbench", "1")
    """
    config = engine(tmp_path, "example.org/kernels:1") + 'setup = "touch ~/built"\nengine_args = "--network=none"\n'
    snapshot = run(tmp_path, config + QUICK + '[suites.a]\npytest = ""', {"test_a.py": test})
    assert outcomes(snapshot) == {"test_inside": "passed"}
    assert snapshot.meta.environment.items() >= {"image": "example.org/kernels:1", "image_digest": "sha256:d1"}.items()
    assert "pytest" in snapshot.meta.packages
    started = calls(tmp_path, "run")
    assert all({f"--volume={tmp_path}:{tmp_path}", "--network=none"} <= set(call) for call in started)
    names = [each.removeprefix("--name=") for call in started for each in call if each.startswith("--name=")]
    assert [call[-1] for call in calls(tmp_path, "rm")] == names


@pytest.mark.parametrize(
    ("name", "vendor", "flag"),
    [
        ("docker", "nvidia", "--gpus=all"),
        ("podman", "nvidia", "--device=nvidia.com/gpu=all"),
        ("docker", "amd", "--device=/dev/kfd"),
    ],
)
def test_the_card_is_passed_in_and_a_local_image_is_known_by_its_id(tmp_path, name, vendor, flag):
    config = engine(tmp_path, "local", name) + probe(tmp_path, card() | {"vendor": vendor}) + SCRIPTS
    assert run(tmp_path, config, {"a.sh": "true"}, devices=["0"]).meta.environment["image_digest"] == "sha256:1d"
    assert {flag, "--env=TEST_CARD=0"} <= set(calls(tmp_path, "run")[-1])
    assert not calls(tmp_path, "pull")


def test_an_absent_image_or_engine_is_named(tmp_path):
    with pytest.raises(RunError, match="cannot pull absent: manifest unknown"):
        run(tmp_path, engine(tmp_path, "absent") + SCRIPTS)
    with pytest.raises(RunError, match="engine no-such-engine cannot be used"):
        run(tmp_path, 'image = "a"\nengine = "no-such-engine"\n' + SCRIPTS)
