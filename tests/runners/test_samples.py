import py_compile

from nightbench_snapshots.read import read_path
from samples import record
from tests.support.judging import judge_all
from tests.support.shared_data import ROOT

RUNS = sorted((ROOT / "samples" / "h200").iterdir())


def test_the_sample_is_small_labelled_and_ends_with_its_two_deliberate_findings_open():
    assert sum(file.stat().st_size for run in RUNS for file in run.iterdir()) < 2_000_000
    snapshots = [read_path(run) for run in RUNS]
    assert all(each.meta.note.startswith("Sample") and each.meta.testbed_name == "NVIDIA H200" for each in snapshots)
    subjects = {commit.sha: commit.subject for commit in snapshots[-1].commits}
    findings = judge_all(snapshots).findings
    causes = [(finding.kind, subjects[finding.suspects[0]]) for finding in findings]
    assert causes == [("failure", record.BREAK[0]), ("regression", record.SLOWDOWN[0])]
    assert findings[1].explanation.startswith("A fill kernel was added")


def test_the_recording_script_still_fits_the_example(tmp_path):
    record.start(tmp_path)
    for edits in record.RUNS:
        for edit in edits:
            record.apply(tmp_path, *edit)
    assert len(record.RUNS) + 1 == len(RUNS)
    assert all(py_compile.compile(file, doraise=True) for file in tmp_path.rglob("*.py"))
