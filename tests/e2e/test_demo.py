"""What `make demo` runs, from start to Ctrl-C."""

import re
import signal
import subprocess
import sys

import httpx
import pytest

from tests.support.servers import free_port, require
from tests.support.service import Api, clean_environment
from tests.support.shared_data import ROOT


@pytest.mark.parametrize(("target", "extras"), [("demo", "runner"), ("test", "runner,dev")])
def test_only_the_tests_install_the_development_tools(target, extras):
    plan = subprocess.check_output([require("make"), "--dry-run", "--always-make", target], cwd=ROOT, text=True)

    assert re.findall(r"pip install .*\[(.*)\]", plan) == [extras]


def test_the_demo_shows_the_sample_and_a_run_of_this_machine(tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [sys.executable, ROOT / "samples" / "demo.py", "--port", str(port), "--data-dir", tmp_path]
    variables = clean_environment(CUDA_VISIBLE_DEVICES="", NIGHTBENCH_DATABASE_URL="not for the demo")
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as demo:
        try:
            assert any(f"Open {url}/sample-h200" in line for line in demo.stdout)
            with httpx.Client(base_url=url, trust_env=False) as http:
                api = Api(http)
                sample = api.call("GET", "/projects/sample-h200/runs", token=None)["items"]
                findings = api.call("GET", "/projects/sample-h200/findings", token=None)["items"]
                [local] = api.call("GET", "/projects/this-machine/runs", token=None)["items"]
                page = http.get("/sample-h200").text
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate()

    assert demo.returncode == 0
    assert all(run["note"].startswith("Sample") and run["testbed"] == "NVIDIA H200" for run in sample)
    assert sorted(finding["kind"] for finding in findings) == ["failure", "regression"]
    assert all("Deliberate" in finding["suspect_details"][0]["subject"] for finding in findings)
    assert "deliberate" in page
    assert local["tests"]["passed"] > 0
    assert local["benchmarks"]["passed"] > 0
    assert local["tests"]["failed"] == local["benchmarks"]["failed"] == 0
    with pytest.raises(httpx.ConnectError):
        httpx.get(url, trust_env=False)
