from tests.runners.projects import rows, run

TEST = """
import os, pathlib

def test_gemm(record_property):
    pathlib.Path(os.environ["NIGHTBENCH_ATTACHMENTS"], "gemm.ptx").write_text("// ptx")
    pathlib.Path(os.environ["NIGHTBENCH_ATTACHMENTS"], "huge.json").write_text("x" * 60_000)
    record_property("attachment", "gemm.ptx")
"""
TABLE = """
[suites.sweep]
command = "cp mm.csv mm.ncu-rep $NIGHTBENCH_RESULTS"
[[tables]]
params = ["n"]
time = "us"
lower = ["scratch"]
units = {scratch = "MB"}
"""


def attached(tmp_path):
    return sorted(path.name for path in tmp_path.glob("*/nightbench-attachments/*/*"))


def test_a_suite_attaches_what_fits_and_names_the_rest(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTBENCH_MAX_UPLOAD_BYTES", "100000")
    snapshot = run(tmp_path, '[suites.a]\npytest = "test_a.py"', {"test_a.py": TEST})
    assert attached(tmp_path) == ["gemm.ptx"]
    (warning,) = snapshot.warnings
    assert warning.endswith("no room for them within the limits: nightbench-attachments/a/huge.json.")


def test_a_commands_table_is_read_and_its_other_files_are_attached(tmp_path):
    snapshot = run(tmp_path, TABLE, {"mm.csv": "n,us,scratch\n8,250,3\n", "mm.ncu-rep": "profile"})
    (found,) = rows(snapshot).values()
    assert (float(found["subject_latency_ms"]), found["scratch"], snapshot.meta.metrics["scratch"].unit) == (
        0.25,
        "3",
        "MB",
    )
    assert attached(tmp_path) == ["mm.ncu-rep"]
    run(tmp_path, '[suites.sweep]\ncommand = "true"')
    assert attached(tmp_path) == []
