import pytest

from nightbench_schemas.kernels import Kernel
from nightbench_verdicts.differences.kernel_names import is_copy, short_name
from nightbench_verdicts.differences.kernels import pair_kernels
from nightbench_verdicts.differences.sentences import sentence
from tests.support.kernels import COPY, SPILL, SPILLING, kernel

RETUNED = kernel("k", code="bbbb", block=[256, 1, 1], grid=[64, 1, 1])
CUTLASS = "void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_bf16_{}_nn_align8>(Params)"


def said(before, after, source="unknown"):
    return sentence("changed", pair_kernels(*([Kernel(**one) for one in side] for side in (before, after))), [], source)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([kernel()], [SPILLING], SPILL),
        (
            [kernel("k", local_bytes=64)],
            [kernel("k", local_bytes=0)],
            "`k` no longer spills: local memory 64 → 0 bytes a thread.",
        ),
        (
            [kernel(ms=0.69)],
            [kernel(COPY, ms=0.31), kernel(ms=0.69)],
            "A copy kernel was added, 31% of the time: `elementwise_kernel`.",
        ),
        (
            [kernel(ms=0.6)],
            [
                kernel("void at::native::vectorized_elementwise_kernel<8, FillFunctor<c10::Half>>(int)", ms=0.2),
                kernel(ms=0.6),
            ],
            "A fill kernel was added, 25% of the time: `vectorized_elementwise_kernel`.",
        ),
        ([kernel(), kernel("mask", ms=None)], [kernel()], "The kernel `mask` is gone."),
        (
            [kernel("nvjet_tst_256x128_64x4_1x2_h_bz_coopA_NNT")],
            [kernel("sm90_xmma_gemm_bf16bf16_bf16f32", ms=0.5), kernel(COPY, ms=0.01)],
            "cuBLAS chose another kernel: `nvjet_tst_256x128_64x4_1x2_h_bz_coopA_NNT` → "
            "`sm90_xmma_gemm_bf16bf16_bf16f32`; 1 more kernel changed.",
        ),
        ([kernel("fused")], [kernel("naive")], "`naive` runs in place of `fused`."),
        ([kernel("k")], [kernel("k", code="b", registers=96)], "`k` has other machine code: registers 255 → 96."),
        ([kernel("k")], [kernel("k", grid=[4])], "`k` is launched with other settings: grid 128×16 → 4."),
        ([kernel("k")], [kernel("k", calls=3)], "`k` is launched another number of times: launches 1 → 3."),
        ([kernel("a`b")], [kernel("a`b", code="b")], "`a'b` has other machine code."),
    ],
)
def test_the_sentence_names_what_changed(before, after, expected):
    assert said(before, after) == expected


def test_the_source_is_called_the_same_only_when_that_is_known():
    figures = ": block 128 → 256, grid 128×16 → 64."
    assert {source: said([kernel("k")], [RETUNED], source) for source in ("same", "unknown", "touched")} == {
        "same": f"Same source, another autotuner choice; `k` has other code and launch settings{figures}",
        "unknown": f"`k` has other code and launch settings, as after another autotuner choice{figures}",
        "touched": f"`k` has other code and launch settings{figures}",
    }


def test_specialisations_that_share_a_name_are_told_apart_in_any_order():
    small, large = kernel("k", code="s", grid=[1], ms=0.3), kernel("k", code="l", grid=[99], local_bytes=0, ms=0.2)
    spilling = large | {"code": "x", "local_bytes": 512, "ms": 0.9}
    assert said([small, large], [spilling, small]) == "`k` (launch 1) now spills: local memory 0 → 512 bytes a thread."
    assert said([small], [small, large]) == "A launch of `k` was added, 40% of the time."
    assert [pair.changed for pair in pair_kernels(*([Kernel(**small), Kernel(**large)][::way] for way in (1, -1)))] == [
        [],
        [],
    ]


def test_the_kernel_that_took_the_time_leads():
    before, after = [kernel("idle"), kernel("busy")], [kernel("idle", local_bytes=999), kernel("busy", code="b", ms=2)]
    assert said(before, after) == "`busy` has other machine code; 1 more kernel changed."


def test_templates_of_one_name_show_where_they_differ():
    text = said([kernel(CUTLASS.format("128x256_64x3"))], [kernel(CUTLASS.format("64x64_32x6"))])
    assert text.startswith("cuBLAS chose another kernel: `Kernel2…")
    assert text.index("128x256_64x3") < text.index("→") < text.index("64x64_32x6")


def test_what_one_side_could_not_read_has_not_changed():
    [pair] = pair_kernels(
        [Kernel(**kernel())], [Kernel(**kernel(code=None, registers=None, grid=[128, 16], calls=1.1))]
    )
    assert pair.changed == []


@pytest.mark.parametrize(
    ("name", "short", "copy"),
    [
        (COPY, "elementwise_kernel", True),
        ("void at::relu_kernel<8, Op>(int, at::clamp(Scalar)::{lambda()#9", "relu_kernel", False),
        ("Memcpy DtoD (Device -> Device)", "Memcpy DtoD (Device -> Device)", True),
        ("void at::native::(anonymous namespace)::softmax<float, (bool)0>(float*)", "softmax", False),
        ("void cutlass::device_kernel<Gemm<cute::TiledCopy<cute::Copy_At", "device_kernel", False),
        ("", "unnamed", False),
    ],
)
def test_names(name, short, copy):
    assert (short_name(name), is_copy(name)) == (short, copy)
