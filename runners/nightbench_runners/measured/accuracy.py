"""Checks a workload's subject against its reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from nightbench_runners.measured.calls import bind, synchronize, tensors
from nightbench_runners.measured.workload import Workload

DEFAULT_RTOL = {torch.float64: 1e-10, torch.float32: 1e-4, torch.complex128: 1e-10, torch.complex64: 1e-4}
"""Wide types accumulate in their own precision, so their error grows with the length of a sum."""
NARROW_STEPS = 4
"""Narrow types accumulate in float32, and lose a rounding step each time an intermediate result is stored."""


@dataclass(frozen=True)
class Accuracy:
    max_abs_err: float | None = None
    complaint: str | None = None
    """Why the check fails."""


def check(workload: Workload, device: torch.device) -> Accuracy:
    if workload.reset:
        workload.reset()
    # The copies come first, because the subject may change its inputs.
    precise_inputs = _precise(workload.inputs)
    outputs = list(tensors(bind(workload.subject, workload.inputs, backward=workload.backward)()))
    synchronize(device)
    references = list(tensors(bind(workload.reference, precise_inputs, backward=workload.backward)()))
    return compare_all(outputs, references, workload)


def expected_outputs(workload: Workload) -> list[torch.Tensor]:
    """The reference's outputs for the inputs as they are now."""
    return list(tensors(bind(workload.reference, _precise(workload.inputs), backward=workload.backward)()))


def compare_all(outputs: Sequence[torch.Tensor], references: Sequence[torch.Tensor], workload: Workload) -> Accuracy:
    if not references:
        return Accuracy(complaint="the reference returns no tensor, so nothing can be checked")
    if len(outputs) != len(references):
        return Accuracy(complaint=f"the subject returns {len(outputs)} tensors and the reference {len(references)}")
    each = [compare(*pair, workload.rtol, workload.atol) for pair in zip(outputs, references, strict=True)]
    errors = [one.max_abs_err for one in each if one.max_abs_err is not None]
    complaints = [
        f"output {number}: {one.complaint}" if len(each) > 1 else one.complaint
        for number, one in enumerate(each)
        if one.complaint
    ]
    return Accuracy(max(errors, default=None), "; ".join(complaints) or None)


def compare(output: torch.Tensor, reference: torch.Tensor, rtol: float | None, atol: float | None) -> Accuracy:
    """Checks that every element satisfies |output − reference| ≤ atol + rtol·|reference|.

    The default atol is rtol times the reference's root mean square, of the element's row or of the whole, whichever is
    larger: an element that cancels to nearly zero still carries the rounding of the terms that it was summed from.
    NaN and infinity pass only where the reference has the same. Integers must be equal.
    """
    if output.shape != reference.shape:
        return Accuracy(complaint=f"the shape is {tuple(output.shape)} and the reference's {tuple(reference.shape)}")
    if output.numel() == 0:
        return Accuracy(0.0)
    if rtol is None:
        rtol = _default_rtol(output.dtype)
    wide = torch.complex128 if output.is_complex() or reference.is_complex() else torch.float64
    if not any(tensor.is_floating_point() or tensor.is_complex() for tensor in (output, reference)):
        # float64 cannot tell large integers apart.
        wide = torch.int64
    got, expected = output.detach().to(wide), reference.detach().to(output.device, wide)
    same = (got == expected) | (got.isnan() & expected.isnan())
    error = (got - expected).abs().double().masked_fill_(same, 0)
    size = expected.abs().double().nan_to_num_(0, 0, 0)
    floor = rtol * _typical_size(size) if atol is None else atol
    wrong = int((~(error <= floor + rtol * size)).sum())
    largest = float(error.max())
    complaint = (
        f"{wrong} of {error.numel()} elements differ from the reference, by up to {largest:.3g} (rtol {rtol:.2g})"
    )
    return Accuracy(largest if math.isfinite(largest) else None, complaint if wrong else None)


def _default_rtol(dtype: torch.dtype) -> float:
    if dtype in DEFAULT_RTOL:
        return DEFAULT_RTOL[dtype]
    if not dtype.is_floating_point:
        return 0.0
    # One step of an 8-bit float is already an eighth of the value or more.
    return torch.finfo(dtype).eps * (NARROW_STEPS if dtype.itemsize > 1 else 1)


def _typical_size(size: torch.Tensor) -> torch.Tensor:
    rows = size.square().mean(-1, keepdim=True)
    return torch.maximum(rows, rows.mean()).sqrt()


def _precise(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        wide = torch.complex128 if value.is_complex() else torch.float64 if value.is_floating_point() else value.dtype
        return value.detach().to(wide, copy=True).requires_grad_(value.requires_grad)
    if type(value) in (tuple, list):
        return type(value)(_precise(part) for part in value)
    if isinstance(value, dict):
        return {name: _precise(part) for name, part in value.items()}
    return value
