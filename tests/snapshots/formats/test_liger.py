import pytest

from nightbench_snapshots.errors import SeveralRunsError
from tests.snapshots.helpers import case, read, readings, suite
from tests.snapshots.tables import LIGER, metrics, params, table, times

CASE = "rms_norm/forward[H=1024,M=8]"
MEMORY = {"metric_name": "memory", "metric_unit": "MB"}


def liger(*rows):
    return read({"results": table(LIGER, *rows)})


def test_speed_and_memory_of_all_providers_are_one_case():
    torch = {"kernel_provider": "torch"}
    snapshot = liger({}, torch | {"y_value_50": 2}, MEMORY | {"y_value_50": 64}, MEMORY | torch | {"y_value_50": 96})
    assert times(snapshot) == {(CASE, "liger"): 0.5, (CASE, "torch"): 2}
    (found,) = snapshot.cases.properties
    assert (found["op"], found["liger_memory"], found["torch_memory"]) == ("rms_norm", "64", "96")
    assert (found["liger_latency_p20_ms"], metrics(snapshot)) == ("0.4", {"memory": ("MB", "lower")})
    assert params(snapshot) == {"H": 1024, "M": 8, "mode": "forward"}
    meta = snapshot.meta
    assert (meta.testbed_name, meta.packages, f"{meta.date:%F}") == ("H100", {"liger-kernel": "0.7.0"}, "2026-03-01")


def test_every_provider_of_the_library_is_its_own():
    names = ("liger_tiled", "deepspeed_tiled", "liger")
    assert liger(*({"kernel_provider": name} for name in names)).meta.subject == "liger,liger_tiled"


def test_a_configuration_does_not_hide_the_mode_or_the_x_axis():
    snapshot = liger({"kernel_operation_mode": "backward", "extra_benchmark_config_str": '{"mode": "forward", "H": 1}'})
    assert params(snapshot) == {"H": 1024, "config.H": 1, "config.mode": "forward", "mode": "backward"}


def test_nan_fails_a_case_only_if_it_is_the_librarys():
    torch = {"kernel_provider": "torch"}
    snapshot = liger({}, torch | {"y_value_50": "nan"}, {"x_value": 2, "y_value_50": "nan"}, torch | {"x_value": 2})
    assert snapshot.cases.outcome == ["passed", "failed"]
    assert "no time" in readings(snapshot)["torch"]["error"]


def test_other_units_and_absent_columns():
    base = {key: LIGER[key] for key in ("kernel_name", "kernel_provider", "metric_name", "x_value", "y_value_50")}
    snapshot = read({"a.csv": table(base | {"metric_unit": "us"}, {"y_value_50": 7.9191})})
    assert times(snapshot) == {("rms_norm[x=1024]", "liger"): 0.0079191}


def test_several_cards_are_never_one_run():
    contents = {"a.csv": table(LIGER, {}, {"gpu_name": "A100"})}
    with pytest.raises(SeveralRunsError, match=r'cards, "H100", "A100".*nightbench import'):
        read(contents)
    # An upload that release 0.1.0 stored may hold such a file, and must stay readable.
    beside = read(contents | {"tests.xml": suite(case())})
    assert (beside.cases.id, "several cards" in beside.incomplete[0]) == (["c::t"], True)


def test_a_comparison_of_its_back_ends_has_no_provider_called_liger():
    rope = [{"kernel_name": "rope", "kernel_provider": name} for name in ("huggingface", "triton", "cutile")]
    assert liger(*rope, {}, {"kernel_provider": "megatron"}).meta.subject == "cutile,liger,triton"
