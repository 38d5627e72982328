"""A workload's implementations as calls without arguments, on the device that is measured."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from nightbench_runners.measured.workload import Implementation, Workload


def choose_device(accelerated: bool) -> torch.device:
    """The device to measure. It is never the CPU where an accelerator is expected, as the times would be misfiled."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    if not accelerated:
        return torch.device("cpu")
    other = torch.accelerator.current_accelerator(check_available=True)
    if other is None:
        raise RuntimeError(
            f"torch {torch.__version__} cannot use this machine's accelerator; "
            "install a build that can, or pass `--device cpu`"
        )
    return other


def synchronize(device: torch.device) -> None:
    if device.type != "cpu":
        torch.get_device_module(device).synchronize()


def build(factory: Callable[..., object], arguments: Mapping[str, object], key: str, device: torch.device) -> Workload:
    """Builds a workload, seeded by `key` so that the check, the benchmark and every night see the same inputs."""
    torch.manual_seed(zlib.crc32(key.encode(errors="replace")))
    with device:
        built = factory(**arguments)
    if not isinstance(built, Workload):
        raise TypeError(f"{factory.__name__} must return a Workload, and returned {type(built).__name__}")
    return built


def tensors(value: object) -> Iterator[torch.Tensor]:
    """Every tensor in a value that nests tuples, lists and dicts."""
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, tuple | list):
        for part in value:
            yield from tensors(part)
    elif isinstance(value, Mapping):
        yield from tensors(list(value.values()))


def bind(implementation: Implementation, inputs: Sequence[Any], *, backward: bool) -> Callable[[], object]:
    """The call to check or time. For a backward pass, the forward pass runs here, once."""
    if not backward:
        return lambda: implementation(*inputs)
    leaves = [tensor for tensor in tensors(inputs) if tensor.requires_grad]
    if not leaves:
        raise ValueError("a backward workload needs an input with requires_grad=True")
    outputs = [output for output in tensors(implementation(*inputs)) if output.requires_grad]
    incoming = [_incoming_gradient(output) for output in outputs]
    return lambda: torch.autograd.grad(outputs, leaves, incoming, retain_graph=True)


def _incoming_gradient(output: torch.Tensor) -> torch.Tensor:
    """Random eighths, which every float type holds exactly: the subject and the reference get the same values."""
    generator = torch.Generator(output.device).manual_seed(0)
    return (torch.randint(-8, 9, output.shape, generator=generator, device=output.device) / 8).to(output.dtype)
