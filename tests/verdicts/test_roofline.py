import pytest

from nightbench_schemas.ceilings import Ceilings
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_verdicts.datasheets import datasheet
from tests.verdicts.lab import Lab, findings

H200 = {"gpu": "NVIDIA H200"}


def reading(time=1.0, **metrics):
    return {
        "one": {"properties": {"ours_latency_ms": time, **{f"ours_{name}": value for name, value in metrics.items()}}}
    }


def judged(cases, **options):
    return Lab(runs=0, **{"environment": H200} | options).night(cases)


@pytest.mark.parametrize(
    ("card", "bandwidth", "bf16"),
    [
        ("NVIDIA H100 80GB HBM3", 3.35, 989.5),
        ("NVIDIA H100 PCIe", 2.04, 756.5),
        ("NVIDIA H100 NVL", 3.94, 835.5),
        ("NVIDIA H200", 4.8, 989.5),
        ("NVIDIA H200 NVL", 4.8, 835.5),
        ("NVIDIA B200", 8, 2250),
        ("NVIDIA GB200", 8, 2500),
        ("AMD Instinct MI300X", 5.3, 1307.4),
        ("AMD Instinct MI325X", 6, 1307.4),
        ("AMD Instinct MI355X", 8, 2516.6),
        ("AMD Instinct MI355 OAM", 8, 2516.6),
        ("AMD Instinct MI350X", 8, 2309.6),
        ("AMD Instinct MI250X/MI250", 1.6, 191.5),
        ("NVIDIA A100-SXM4-40GB", 1.555, 312),
        ("NVIDIA A100-PCIE-40GB", 1.555, 312),
        ("NVIDIA A100 80GB PCIe", 1.935, 312),
        ("NVIDIA A100-SXM4-80GB MIG 3g.40gb", 2.039, 312),
        ("NVIDIA L40S", 0.864, 362.05),
        ("NVIDIA GH200 480GB", 4, 989.5),
        ("NVIDIA GH200 144G HBM3e", 4.9, 989.5),
        ("NVIDIA H20", 4, 148),
        ("NVIDIA H20-3e", 4.917, 148),
        ("NVIDIA H800", 3.35, 989.5),
        ("NVIDIA B300 SXM6 AC", 7.75, 2250),
    ],
)
def test_variants_of_a_card_are_told_apart(card, bandwidth, bf16):
    assert (datasheet(card).bandwidth_tbs, datasheet(card).tflops["bf16"]) == (bandwidth, bf16)


@pytest.mark.parametrize("card", ["NVIDIA GB300", "NVIDIA H800 PCIe", "NVIDIA L40", "AMD Instinct MI300A", "default"])
def test_a_card_that_is_not_listed_gets_no_other_cards_figures(card):
    assert datasheet(card) is None


@pytest.mark.parametrize(
    ("card", "source", "named"),
    [("NVIDIA H200", "measured", None), ("NVIDIA T4", "measured", "NVIDIA T4"), ("NVIDIA T4", "datasheet", None)],
)
def test_a_report_names_a_card_without_a_datasheet_though_its_ceilings_were_measured(card, source, named):
    settings = VerdictSettings(ceilings={card: Ceilings(source=source, bandwidth_tbs=0.3)})
    assert judged(reading(bytes=1e6), environment={"gpu": card}, settings=settings).no_datasheet_for == named


@pytest.mark.parametrize(
    ("metrics", "bound", "roof", "efficiency"),
    [
        ({"flops": 494.75e9, "bytes": 1e8, "dtype": "bfloat16"}, "compute", "bf16", 0.5),
        ({"flops": 1e9, "bytes": 3.6e9, "dtype": "float16"}, "memory", "fp16", 0.75),
        ({"flops": 989.5e9, "dtype": "float16", "roof_key": "tensor_core.fp8"}, "compute", "fp8", 0.5),
        ({"flops": 33.5e9, "dtype": "float32"}, "compute", "fp32", 0.5),
        ({"flops": 247.35e9, "dtype": "float32"}, "compute", "tf32", 0.5),
        ({"bandwidth_tbs": 2.4, "tflops": 1}, "memory", None, 0.5),
        ({"bandwidth_tbs": 0.1, "tflops": 600}, None, None, None),
    ],
)
def test_efficiency_and_bound(metrics, bound, roof, efficiency):
    roofline = judged(reading(**metrics)).cases[0].roofline
    assert (roofline.bound, roofline.roof_key, roofline.efficiency) == (bound, roof, pytest.approx(efficiency))


@pytest.mark.parametrize(
    ("cases", "impossible"),
    [
        (reading(bytes=5.8e9), True),
        (reading(bandwidth_tbs=5.8), True),
        (reading(bytes=4.7e9), False),
        (reading(0.005, bytes=4e7), False),
        (reading(0.001, bytes=8e7), True),
        (reading(flops=1200e9, dtype="bfloat16"), True),
        (reading(flops=1200e9, dtype="float8_e4m3fn"), False),
        (reading(flops=1200e9), False),
        (reading(flops=2500e9), True),
    ],
)
def test_what_is_impossible(cases, impossible):
    assert bool(findings(judged(cases), "impossible")) == impossible


@pytest.mark.parametrize(
    ("cases", "ceilings", "cause"),
    [
        (reading(bytes=4.7e9), None, None),
        (reading(bytes=5.8e9), None, "impossible"),
        (reading(0.005, bytes=2.9e7), None, "cache"),
        (reading(bytes=4.82e9), None, "rounding"),
        (reading(bytes=4.4e9), Ceilings(source="measured", bandwidth_tbs=4), "measured_ceiling"),
    ],
)
def test_a_reading_above_its_roof_says_why(cases, ceilings, cause):
    roofline = judged(cases, ceilings=ceilings).cases[0].roofline
    assert (roofline.above_roof, roofline.efficiency > 1) == (cause, cause is not None)


def test_a_rivals_impossible_reading_is_its_own_and_beats_nobody():
    cases = reading(bytes=2e9)
    cases["one"]["properties"] |= {"fast_latency_ms": 0.1, "fast_bytes": 2e9, "fast_ratio": 0.1}
    report = judged(cases)
    assert (report.findings[0].blame, report.cases[0].standing) == ("rival", None)
    assert report.findings[0].title == "one reads 20.0 TB/s, above the peak of 4.8 TB/s in its rival fast"


def test_an_impossible_reading_is_no_improvement_and_no_baseline():
    lab = Lab(runs=0, environment=H200)
    reports = [lab.night(reading(time, bytes=4e9)) for time in (1.0, 1.0, 0.2, 0.2, 0.2, 1.0)]
    assert [report.cases[0].verdict for report in reports[2:]] == ["inconclusive"] * 3 + ["unchanged"]
    assert [len(report.findings) for report in reports] == [0, 0, 1, 1, 1, 0]


def test_mending_an_impossible_reading_is_no_regression():
    lab = Lab(runs=0, environment=H200)
    reports = [lab.night(reading(time, bytes=4e9)) for time in (0.2, 1.0, 1.0)]
    assert [report.cases[0].verdict for report in reports] == ["new", "inconclusive", "unchanged"]


def test_measured_ceilings_are_remembered_for_efficiency_and_make_nothing_impossible():
    lab = Lab(runs=0, environment=H200)
    lab.night(reading(bytes=4.4e9), ceilings=Ceilings(source="measured", bandwidth_tbs=4))
    report = lab.night(reading(bytes=4.4e9))
    assert (report.cases[0].roofline.efficiency, report.findings) == (pytest.approx(1.1), [])
    assert report.ceilings.tflops["bf16"] == 989.5


def test_users_give_the_ceilings_of_their_own_cards():
    settings = VerdictSettings(ceilings={"npu": Ceilings(bandwidth_tbs=1)})
    assert judged(reading(bytes=2e9), testbed="npu", environment={}).findings == []
    assert judged(reading(bytes=2e9), testbed="npu", environment={}, settings=settings).findings[0].kind == "impossible"
