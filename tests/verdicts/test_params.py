import pytest

from nightbench_verdicts.params import op_of, params_of
from tests.support.judging import judge_all
from tests.support.nights import night


@pytest.mark.parametrize(
    ("case", "params"),
    [
        ("a::test_gemm[M=128-alpha=-0.5-eps=1e-05-layout=nt]", {"M": 128, "alpha": -0.5, "eps": 1e-5, "layout": "nt"}),
        ("a::test_gemm[shape=(4, 8),causal=True]", {"shape": "(4, 8)", "causal": True}),
        ("a::test_gemm[M128-BT64-torch.bfloat16-direct]", {"M": 128, "BT": 64, "dtype": "bfloat16"}),
        ("a::test_gqa[prefill-b1-s4k-FP16] @python=3.11", {"b": 1, "s": 4096, "dtype": "FP16"}),
        ("a::test_gemm[ds-v3-resnet50-stage2-4096-dtype0-16M]", {}),
        ("prog::BM_Copy/size:64/8/iterations:10/threads:2/real_time", {"size": 64, "arg1": 8, "threads": 2}),
        ("copy::Device=0 T=I32 Elements=2^16", {"Device": 0, "T": "I32", "Elements": 65536}),
        ("a::test_plain", {}),
    ],
)
def test_an_id_gives_the_parameters_that_it_names(case, params):
    found = params_of(case, "benchmark", None)
    assert found == params
    assert list(map(type, found.values())) == list(map(type, params.values()))


def test_the_property_outranks_the_id_unless_it_is_no_json_object():
    assert params_of("a::b[M=1]", "test", '{"N": 2.5, "tile": [1, 2]}') == {"N": 2.5, "tile": "[1,2]"}
    for text in ("[1]", "M=3", '{"N": NaN}'):
        assert params_of("a::b[M=1]", "test", text) == {"M": 1}


def test_a_slash_in_a_tests_name_is_no_parameter():
    assert params_of("suite::reads 1/2", "test", None) == {}


def test_a_report_has_them():
    assert {str(case.params) for case in judge_all([night(1)]).cases} == {"{'dtype': 'fp16'}"}


def test_a_case_without_an_op_belongs_to_its_function():
    ids = ["a.b::test_c[1/2]", "prog::BM_Copy/64", "BM_Copy/64", "copy::T=I32"]
    assert [op_of(case, None) for case in ids] == ["a.b::test_c", "prog::BM_Copy", "BM_Copy", "copy"]
    assert op_of(ids[0], "gemm") == "gemm"
