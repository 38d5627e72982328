import json
from collections import namedtuple
from types import SimpleNamespace

import pytest

from nightbench_runners.measured.params import params_property

Problem = namedtuple("Problem", "M N")


@pytest.mark.parametrize("causal", [True])
@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((4096, 1024), {"shape_0": 4096, "shape_1": 1024}),
        (Problem(8, 16), {"M": 8, "N": 16}),
        ({"eps": 1e-5, "limit": float("inf")}, {"eps": 1e-5}),
        (object(), {}),
    ],
)
def test_a_shape_gives_a_parameter_for_each_size(shape, expected, causal):
    item = SimpleNamespace(callspec=SimpleNamespace(params={"shape": shape, "causal": causal}))
    assert json.loads(params_property(item)["params"]) == expected | {"causal": True}


def test_a_test_without_arguments_has_no_property(request):
    assert params_property(request.node) == {}
