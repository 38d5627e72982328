import pytest

from tests.support.nights import OPS, night, sha
from tests.support.servers import sqlite_only


def gate(api, number, **params):
    answer = api.get(f"/projects/kernels/commits/{sha(number)[:10]}/gate", **params)
    return answer["status"], answer["pending"]


def test_the_worst_testbed_decides(api):
    for gpu in ("NVIDIA H200", "MI300X"):
        api.upload(night(1, gpu=gpu))
        api.upload(night(2, gpu=gpu, failing=["relu"] if gpu == "MI300X" else []))

    assert gate(api, 2) == ("fail", False)
    assert gate(api, 2, testbed="NVIDIA H200") == ("pass", False)
    assert gate(api, 2, testbed=["NVIDIA H200", "B200"]) == ("inconclusive", True)


def test_what_is_missing_never_passes(api):
    api.upload(night(1))
    api.upload(night(2, ops=OPS[:4]), run_key="ci", shards=2)

    assert gate(api, 1) == ("inconclusive", False)
    assert gate(api, 2) == ("inconclusive", True)
    assert gate(api, 3) == ("inconclusive", True)


def test_a_rerun_passes_only_if_the_regression_is_gone(api):
    for number in range(4):
        api.upload(night(number))
    api.upload(night(4, slow={"gemm": 2}))
    api.upload(night(4, slow={"gemm": 2}), date="2026-01-06")
    assert gate(api, 4) == ("fail", False)

    api.upload(night(4), date="2026-01-07")
    assert gate(api, 4) == ("pass", False)


def test_a_rerun_does_not_clear_a_leap_that_is_still_there(api):
    faster = dict.fromkeys(OPS[:5], 0.1)
    for number, slow in enumerate([None, None, faster]):
        api.upload(night(number, slow=slow))
    for note in ("first", "second"):
        api.upload(night(3, slow=faster | {"gemm": 1}), note=note)
    assert gate(api, 3)[0] != "pass"

    api.upload(night(3, slow=faster), note="third")
    assert gate(api, 3)[0] == "pass"


@sqlite_only
@pytest.mark.parametrize(
    "runs",
    [[{"ops": OPS[:-1]}] * 2, [{"failing": ["relu"]}, {}, {"failing": ["relu"]}]],
    ids=["cases stay missing", "a failure returns"],
)
def test_a_rerun_that_is_no_better_does_not_pass(api, runs):
    def rerun(day, **options):
        api.upload(night(2, **options), date=f"2026-01-{day}")
        return gate(api, 2)[0]

    api.upload(night(1))

    assert [rerun(day, **options) for day, options in enumerate(runs, 10)][-1] == "inconclusive"
    assert rerun(20) == "pass"
