import copy
import dataclasses
import itertools

import pytest
import torch

from nightbench_runners.measured.bench import Bench
from nightbench_runners.measured.plan import Plan
from nightbench_runners.measured.repeats import WrongOutputError, _all_bits_set
from nightbench_runners.measured.workload import Workload


def readings(subject, inputs, reference=torch.neg, rebuilt=None, **options):
    found, workload = {}, Workload(inputs=inputs, subject=subject, reference=reference, **options)
    again = dataclasses.replace(workload, inputs=copy.deepcopy(inputs) if rebuilt is None else rebuilt)
    Bench(Plan(subject="s"), torch.device("cpu")).run(workload, found.update, lambda rival: None, lambda: again)
    return found


def right_at_first(later):
    calls = itertools.count()
    return lambda x: later(x) if next(calls) else -x


@pytest.mark.parametrize("later", [torch.zeros_like, lambda x: None, lambda x: -x[:1]])
def test_a_subject_that_is_right_only_on_its_first_call_fails(later):
    with pytest.raises(WrongOutputError, match="The first call was right and a timed call was not"):
        readings(right_at_first(later), [torch.ones(4)])


def test_a_large_output_is_checked_to_its_last_element_whatever_its_layout():
    def all_but_the_last(x):
        (y := -x)[-1, -1] = 1e3
        return y

    x = torch.randn(500, 300).T
    assert "s_unverified" not in readings(right_at_first(lambda x: (-x).contiguous()), [x])
    with pytest.raises(WrongOutputError, match="1 of 150000 elements"):
        readings(right_at_first(all_but_the_last), [x])


def test_the_first_outputs_memory_is_left_with_no_plausible_value():
    assert _all_bits_set(70, torch.device("cpu")).view(torch.uint8).tolist() == [0xFF] * 72


def test_a_buffer_that_the_subject_keeps_is_checked_too():
    total = torch.zeros(4)
    with pytest.raises(WrongOutputError):
        readings(total.sub_, [torch.ones(4)])
    assert "s_unverified" not in readings(total.sub_, [torch.ones(4)], reset=total.zero_)


def test_rounding_and_new_inputs_from_a_reset_are_no_fault():
    x = torch.ones(4)
    assert "s_unverified" not in readings(right_at_first(lambda x: -x * 1.000001), [x])
    assert "s_unverified" not in readings(torch.neg, [x], reset=x.normal_)


def test_outputs_that_no_reference_can_settle_are_unverified():
    assert "differs from the first" in readings(torch.rand_like, [torch.ones(4)])["s_unverified"]
    assert "ZeroDivisionError" in readings(torch.rand_like, [torch.ones(4)], lambda x: 1 / 0)["s_unverified"]


def test_every_call_and_every_rival_gets_the_inputs_that_the_first_call_changed():
    seen = set()

    def negate_in_place(untouched, x):
        seen.add(float(x[0]))
        return x.neg_()

    inputs = [torch.tensor([torch.nan]), torch.ones(4)]
    found = readings(negate_in_place, inputs, rivals={"r": negate_in_place, "pure": lambda _, x: -x})
    assert seen == {1.0}
    assert [found.get(f"{name}_restored_inputs") for name in ("s", "r", "pure")] == ["#2", "#2", None]


def test_changed_inputs_that_cannot_be_made_again_leave_the_reading_unverified():
    x = torch.ones(4)
    assert "changes its inputs" in readings(lambda x: x.add_(1), [x], rebuilt=[x])["s_unverified"]


def test_tensors_of_any_kind_can_be_inputs_and_outputs():
    square = torch.eye(4)
    odd = [square.to_sparse(), square.T, square[:, 0], square[:1, 0], square.cfloat().conj(), torch.tensor(1)]
    odd += [torch.ones(1).expand(3), torch.empty(0), square.bool(), square.to(torch.float8_e4m3fn)]
    found = readings(lambda *inputs: inputs[1:], odd, rebuilt=[])
    assert not {"s_unverified", "s_restored_inputs"} & found.keys()
