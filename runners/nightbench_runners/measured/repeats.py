"""Makes sure that repeated calls do the work of the first: from the same inputs, to the same outputs.

Large tensors are compared by samples on the host. A copy on the card would change where later tensors lie, which
moves some kernels' times by several percent.
"""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import torch

from nightbench_runners.measured.accuracy import check, compare_all, expected_outputs
from nightbench_runners.measured.calls import tensors
from nightbench_runners.measured.workload import Workload

STRETCHES, STRETCH_ELEMENTS = 16, 4096
"""A sample is so many evenly spaced stretches, the first and the last elements among them."""


class WrongOutputError(Exception):
    """The first call was right, and a timed one was not."""


@dataclass(frozen=True)
class Sample:
    shape: torch.Size
    order: list[int]
    """The dimensions as they lay in memory, in which order the stretches can be copied as they are."""
    values: torch.Tensor

    @classmethod
    def of(cls, tensor: torch.Tensor, order: list[int] | None = None) -> Self:
        order = order or sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
        flat = tensor.detach().permute(order).reshape(-1)
        last = len(flat) - STRETCH_ELEMENTS
        starts = [last * number // (STRETCHES - 1) for number in range(STRETCHES)]
        parts = [flat[at : at + STRETCH_ELEMENTS] for at in starts] if last > STRETCHES * STRETCH_ELEMENTS else [flat]
        return cls(tensor.shape, order, torch.cat([part.cpu() for part in parts]))

    def taken_from(self, tensor: torch.Tensor) -> torch.Tensor:
        """The values at the same places of another tensor; none if its shape differs."""
        return Sample.of(tensor, self.order).values if tensor.shape == self.shape else self.values[:0]

    def matches(self, tensor: torch.Tensor) -> bool:
        """By bytes, which also holds for NaN, and for types that have no arithmetic."""
        return torch.equal(self.taken_from(tensor).view(torch.uint8), self.values.view(torch.uint8))


class RepeatedCall:
    """A call that keeps its latest output, and whose inputs are put back as they were before the first."""

    def __init__(self, call: Callable[[], object], workload: Workload) -> None:
        self._call = call
        self._workload = workload
        self._output: object = None
        self._first: list[Sample] = []
        self._inputs = list(tensors(workload.inputs))
        watched = [] if workload.reset else enumerate(self._inputs)
        self._before = {place: Sample.of(tensor) for place, tensor in watched if _is_plain(tensor)}
        self.originals: dict[int, torch.Tensor] = {}
        """What the inputs that a call changes are restored from, by their places among the input tensors."""
        self._doubt: str | None = None

    def __call__(self) -> None:
        # Released first, so that every call gets the same memory for its output.
        self.release()
        self._output = self._call()

    def release(self) -> None:
        self._output = None

    def note_first(self, rebuild: Callable[[], Workload] | None) -> None:
        """To be called once, after the first call. `rebuild` makes the workload again, with the same inputs."""
        if all(map(_is_plain, tensors(self._output))):
            self._first = [Sample.of(each) for each in tensors(self._output)]
            sizes = [(each.nbytes, each.device) for each in tensors(self._output)]
            self.release()
            # The next output gets the memory of this one, where a kernel that writes nothing would find the answer.
            spoiled = [_all_bits_set(size, device) for size, device in sizes]
            del spoiled
        changed = [place for place, sample in self._before.items() if not sample.matches(self._inputs[place])]
        fresh = dict(enumerate(tensors(rebuild().inputs))) if changed and rebuild else {}
        if all(place in fresh and self._before[place].matches(fresh[place]) for place in changed):
            self.originals = {place: fresh[place] for place in changed}
        else:
            self._doubt = "a call changes its inputs, and the workload has no `reset`"

    def reset(self) -> None:
        if self._workload.reset:
            self._workload.reset()
        for place, original in self.originals.items():
            # Through `data`, since autograd refuses a backward pass whose inputs it has seen change.
            self._inputs[place].data.copy_(original.data)

    def verify(self, device: torch.device) -> str | None:
        """Checks the latest output. Returns a doubt about it, or raises `WrongOutputError`.

        The correctness case vouches for a first call, so the reference is needed only if the two outputs differ.
        """
        workload, latest = self._workload, list(tensors(self._output))
        if self._doubt or not self._first or self._is_like_first(latest):
            return self._doubt
        doubt = "a timed call's output differs from the first call's"
        if workload.backward:
            # A backward pass may use up what the forward pass saved, and nothing can restore that.
            return doubt
        # An output can be an input, which is about to be reset.
        latest = [each.detach().clone() for each in latest]
        self.reset()
        try:
            expected = expected_outputs(workload)
            if not (complaint := compare_all(latest, expected, workload).complaint):
                return None
            if not self._is_like_first(expected):
                # A `reset` may draw new inputs each time, so that only a fresh call can be checked.
                return doubt if check(workload, device).complaint else None
        except Exception as error:
            return f"{doubt}, and the reference raised {type(error).__name__}"
        raise WrongOutputError(
            f"The first call was right and a timed call was not: {complaint}. "
            "If the subject is meant to keep state between calls, give the workload a `reset`."
        )

    def _is_like_first(self, outputs: Sequence[torch.Tensor]) -> bool:
        if len(outputs) != len(self._first):
            return False
        pairs = list(zip(self._first, outputs, strict=True))
        if all(first.matches(output) for first, output in pairs):
            return True
        others = [first.taken_from(output) for first, output in pairs]
        return not compare_all([first.values for first in self._first], others, self._workload).complaint


def _all_bits_set(size: int, device: torch.device) -> torch.Tensor:
    """Memory of `size` bytes, which reads as NaN in the floating-point types and as -1 in the signed integers.

    It is filled as float32, since the cache flush has loaded that kernel already. Loading another would change where
    the code of later kernels lies, which moves a few kernels' times by several percent.
    """
    (nan,) = struct.unpack("f", b"\xff" * 4)
    return torch.full((math.ceil(size / 4),), nan, dtype=torch.float32, device=device)


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether the tensor is an array of numbers, as opposed to a sparse, quantized, nested or wrapped one."""
    special = tensor.is_quantized or tensor.is_nested or tensor.is_meta or tensor.layout != torch.strided
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and not special
