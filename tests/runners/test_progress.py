import json

from tests.runners.projects import card, probe, write

REPORT = """echo '<testsuite><testcase classname="a" name="b"/></testsuite>' > $NIGHTBENCH_JUNIT"""
SUITES = f"[suites.examples]\nscripts = 'examples'\n[suites.harness]\ncommand = '''{REPORT}'''\n"


def test_a_worker_hears_of_each_suite_as_it_begins(tmp_path, nightbench):
    write(tmp_path, {"nightbench.toml": probe(tmp_path, card()) + SUITES, "examples/one.sh": "true"})
    nightbench("run", "--out", tmp_path / "out", "--progress", tmp_path / "p", "--progress-stages", cwd=tmp_path)
    first = "Running the suite examples (1 of 2)."
    second = "Running the suite harness (2 of 2), whose command reports its cases when it ends."
    lines = [json.loads(line) for line in (tmp_path / "p").read_text().splitlines()]
    assert [(line["done"], line["total"], line["stage"]) for line in lines] == [
        (0, None, first),
        (1, 1, first),
        (1, None, second),
        (2, 2, second),
    ]
