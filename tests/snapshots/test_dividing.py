from nightbench_schemas.limits import Limits
from nightbench_snapshots.dividing import divide
from nightbench_snapshots.mapping_file import MAPPING_FILE
from nightbench_snapshots.read import read_files
from tests.snapshots.helpers import SHA_A, SHA_B, files
from tests.snapshots.tables import LIGER, data_js, entry, table, times


def runs(contents):
    return divide(files(contents), Limits()).runs


def test_a_run_that_passes_midnight_stays_whole():
    contents = {
        "a.csv": table(LIGER, {"timestamp": "2026-03-01 23:50"}, {"timestamp": "2026-03-02 00:20", "x_value": 1})
    }
    (run,) = runs(contents)
    assert run.files == files(contents)


def test_cards_days_and_reruns_are_runs():
    rows = [{}, {"gpu_name": "A100"}, {"timestamp": "2026-03-01 09:00"}, {"timestamp": "2026-03-05", "x_value": 1}]
    found = runs({"a.csv": table(LIGER, *rows)})
    assert [(run.card, f"{run.date:%d %H}", run.fields.subset) for run in found] == [
        ("H100", "01 02", True),
        ("A100", "01 02", None),
        ("H100", "01 09", True),
        ("H100", "05 00", True),
    ]
    assert [len(times(read_files(run.files))) for run in found] == [1, 1, 1, 1]


def test_a_part_keeps_its_mapping_and_its_numbers():
    mapping = {"tables": [{"params": ["n"], "time": "ms", "decimal": ","}]}
    found = runs({"t.csv": "gpu;n;ms\nL4;1;1,250\nT4;1;2,500\n", MAPPING_FILE: mapping})
    assert [list(times(read_files(run.files)).values()) for run in found] == [[1.25], [2.5]]


def test_a_history_that_grows_keeps_the_files_of_its_earlier_runs():
    entries = [entry(SHA_A, 1), entry(SHA_B, 2), entry(SHA_B, 3)]
    before, after = (runs({"data.js": data_js(suite=entries[:count])}) for count in (2, 3))
    assert (after[:2], len(after)) == (before, 3)


def test_suites_are_testbeds():
    found = runs({"data.js": data_js(cuda=[entry(SHA_A, 1)], rocm=[entry(SHA_A, 1)])})
    assert [run.fields.testbed for run in found] == ["cuda", "rocm"]
