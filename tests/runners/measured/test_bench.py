from types import SimpleNamespace

import pytest
import torch

from nightbench_runners.measured import bench as module
from nightbench_runners.measured.plan import Plan
from nightbench_runners.measured.probes.device import Sample
from nightbench_runners.measured.workload import Workload


def readings(workload, card=None, **plan):
    bench, found = module.Bench(Plan(**plan), torch.device("cpu")), {}
    bench._card = card
    bench.run(workload, found.update, lambda rival: None)
    return found


@pytest.mark.parametrize("reason", ["sw_power_cap", "power_cap", "throttled"])
def test_a_case_waits_for_a_capped_card_to_recover_and_records_its_own_clock(monkeypatch, reason):
    monkeypatch.setattr(module, "LONGEST_REST_S", 60)
    capped = [Sample(sm_clock_mhz=1545, throttle_reasons=(reason,))] * 3
    card = SimpleNamespace(cheap=True, sample=lambda brief: capped.pop() if capped else Sample(sm_clock_mhz=1980))
    found = readings(Workload(inputs=[torch.ones(2)], subject=torch.neg, reference=torch.neg), card)
    assert (found["subject_sm_clock_mhz"], "subject_throttle_reasons" in found) == (1980, False)


def test_a_backward_workload_runs_its_forward_pass_once():
    forwards, backwards = [], []

    def subject(x):
        forwards.append(1)
        y = x * 2
        y.register_hook(lambda gradient: backwards.append(1))
        return y

    inputs = [torch.ones(2, requires_grad=True)]
    workload = Workload(inputs=inputs, subject=subject, reference=subject, rivals={"r": subject}, backward=True)
    found = readings(workload, rivals=False)
    assert len(forwards) == 1
    assert len(backwards) > found["subject_n_samples"]
