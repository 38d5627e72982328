"""A small kernel repository whose suites only pretend to measure, and real worker processes to run them."""

import json
import subprocess
from pathlib import Path

from nightbench_service.fleet.investigations import advance_investigations
from nightbench_service.fleet.tasks import HANDLERS
from nightbench_service.outbox import deliver_due
from tests.support.git import Repository
from tests.support.servers import wait_until
from tests.support.service import ADMIN_TOKEN, NIGHTBENCH, clean_environment

TESTBED = "Test rig/1"
OPS = ("gemm", "softmax", "norm", "attention", "relu", "cumsum", "conv", "topk")

CONFIG = """
subject = "ours"
setup = "test ! -e BROKEN || { echo 'kernel.cu:1: syntax error'; exit 1; }"
[suites.tests]
command = "$NIGHTBENCH_PYTHON -IS suite.py test"
kind = "test"
[suites.benchmarks]
command = "$NIGHTBENCH_PYTHON -IS suite.py bench"
kind = "benchmark"
"""

# `ops/<op>` holds the op's time in ms, then `wrong` if its test fails. The folder that $RIG names steers it from
# outside the repository: it waits while `hold` is there, and `machine.json` gives factors on ops' times.
SUITE = """
import json, os, random, sys, time

kind, rig = sys.argv[1], os.environ["RIG"]
with open(f"{rig}/started", "a") as started:
    print(json.dumps({"pid": os.getpid(), "kind": kind, "environment": dict(os.environ)}), file=started)
print(f"the {kind} suite has started")
sys.stdout.flush()
while kind == "bench" and os.path.exists(f"{rig}/hold"):
    time.sleep(0.05)
machine = json.load(open(f"{rig}/machine.json")) if os.path.exists(f"{rig}/machine.json") else {}
cases = []
for op in sorted(os.listdir("ops")):
    ms, *flags = open(f"ops/{op}").read().split()
    body = '<failure message="AssertionError: the result is wrong"/>' if kind == "test" and "wrong" in flags else ""
    facts = {"op": op}
    if kind == "bench":
        ours = float(ms) * machine.get(op, 1) * random.uniform(0.9998, 1.0002)
        facts |= {"ours_latency_ms": ours, "torch_latency_ms": random.uniform(1.9996, 2.0004), "torch_ratio": 2 / ours}
    properties = "".join(f'<property name="{name}" value="{value}"/>' for name, value in facts.items())
    cases.append(f'<testcase classname="{kind}" name="{op}"><properties>{properties}</properties>{body}</testcase>')
open(os.environ["NIGHTBENCH_JUNIT"], "w").write(f'<testsuite name="{kind}">{"".join(cases)}</testsuite>')
"""


def kernel_repository(path):
    repository = Repository(path)
    repository.commit("Start", {"nightbench.toml": CONFIG, "suite.py": SUITE, **{f"ops/{op}": "1.0" for op in OPS}})
    return repository


class Rig:
    """The folder through which a test steers and watches the suites."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)

    def hold(self):
        (self.path / "hold").touch()

    def release(self):
        (self.path / "hold").unlink(missing_ok=True)

    def slow_machine(self, **factors):
        (self.path / "machine.json").write_text(json.dumps(factors))

    def started(self, kind="bench"):
        file = self.path / "started"
        lines = file.read_text().split("\n")[:-1] if file.exists() else []
        return [entry for entry in map(json.loads, lines) if entry["kind"] == kind]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class WorkerProcess:
    """`nightbench worker` on the CPU; it can be killed and started again in the same folder."""

    def __init__(self, folder, server, repository, rig, *arguments, **variables):
        self.folder, self.name = Path(folder), Path(folder).name
        self.log = self.folder / "worker.log"
        self.arguments = [f"--allow=kernels={repository.url}", f"--testbed={TESTBED}", f"--name={self.name}"]
        self.arguments += ["--device=cpu", *arguments]
        shared = {name: value for name, value in server.variables.items() if name.endswith(("BROKER_URL", "DATA_DIR"))}
        self.variables = {"NIGHTBENCH_URL": server.url, "NIGHTBENCH_TOKEN": ADMIN_TOKEN, "RIG": str(rig.path)}
        self.variables |= shared | variables

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        command, variables = [*NIGHTBENCH, "worker", *self.arguments], clean_environment(**self.variables)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env=variables, stdout=log, stderr=log)

    def wait_for_line(self, text, times=1):
        def seen():
            assert self.process.poll() is None, self.log.read_text()
            return self.log.read_text().count(text) >= times

        wait_until(seen, f"{text!r} from {self.name}", timeout=120)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


def investigate(service):
    """One round of the two tasks of investigations, in the caller's thread."""
    deliver_due(service, HANDLERS)
    advance_investigations(service)


def queue(api, **fields):
    """The ids of the jobs."""
    return [job["id"] for job in api.post("/projects/kernels/jobs", {"testbed": TESTBED, **fields})["items"]]


def job_in(api, job, *states):
    """Waits for one of the states."""

    def reached():
        found = api.get(f"/projects/kernels/jobs/{job}")
        assert found["state"] in (*states, "queued", "running"), found
        return found if found["state"] in states else None

    return wait_until(reached, f"job {job} to be {' or '.join(states)}", timeout=180)
