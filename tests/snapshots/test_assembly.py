from tests.snapshots.helpers import read
from tests.snapshots.tables import LIGER, metrics, table, times

CASE = "rms_norm/forward[H=1024,M=8]"


def test_an_appended_value_is_the_cases_and_no_earlier_one_is_lost():
    snapshot = read({"a.csv": table(LIGER, *({"y_value_50": time} for time in (1, 2, 5, 5)))})
    assert times(snapshot) == {(CASE, "liger"): 5, (f"{CASE} #1", "liger"): 1, (f"{CASE} #2", "liger"): 2}
    assert ["more than once" in snapshot.warnings[0], "counted once" in snapshot.warnings[1]] == [True, True]


def test_the_date_outranks_the_order_of_rows():
    snapshot = read({"a.csv": table(LIGER, {"y_value_50": 2, "timestamp": "2026-03-09"}, {})})
    assert (times(snapshot)[CASE, "liger"], "read as one run" in snapshot.warnings[0]) == (2, True)


def test_two_files_fill_one_case():
    memory = {"metric_name": "memory", "metric_unit": "MB", "kernel_provider": "liger_b"}
    snapshot = read({"a.csv": table(LIGER, {}), "b.csv": table(LIGER, memory)})
    assert (snapshot.cases.id, snapshot.meta.subject) == ([CASE], "liger,liger_b")


def test_a_metric_in_two_units_is_two_metrics():
    rows = ({"metric_name": "memory", "metric_unit": unit} for unit in ("MB", "GB"))
    assert metrics(read({"a.csv": table(LIGER, *rows)})) == {"memory_mb": ("MB", "lower"), "memory_gb": ("GB", "lower")}


def test_meta_json_can_give_a_direction():
    meta = {"metrics": {"value_mb": {"unit": "MB", "better": "higher"}}}
    snapshot = read({"a.json": [{"name": "free", "unit": "MB", "value": 1}], "meta.json": meta})
    assert (metrics(snapshot), snapshot.warnings) == ({"value_mb": ("MB", "higher")}, [])
