"""Microbenchmarks for what the device can really do. Run as a module, it prints the ceilings as JSON."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial

import torch

from nightbench_runners.measured.calls import choose_device
from nightbench_runners.measured.timer import Timer

GEMM_TYPES = {
    "fp64": torch.float64,
    "fp32": torch.float32,
    "tf32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
    "fp8": torch.float8_e4m3fn,
    "int8": torch.int8,
}
GEMM_SIZES = (2048, 4096, 8192)
"""The best of several, because the largest is slowed by the power cap and the smallest by its last wave."""
CPU_GEMM_SIZES = (256, 512)
STREAM_BYTES = 2 * 2**30
CPU_STREAM_BYTES = 256 * 2**20


def measure_ceilings(device: torch.device) -> dict[str, object]:
    timer = Timer(device)
    on_cpu = device.type == "cpu"

    def best_rate(candidates: Iterator[tuple[float, Callable[[], object]]]) -> float:
        """The most work in a second, in units of 10¹²."""
        rates = []
        for work, call in candidates:
            timer.first_call_ms(call)
            rates.append(work / timer.measure(timer.warm_up(call)).ms / 1e9)
        return float(f"{max(rates):.4g}")

    tflops = {}
    with device:
        for key in ("fp64", "fp32") if on_cpu else GEMM_TYPES:
            torch.set_float32_matmul_precision("high" if key == "tf32" else "highest")
            try:
                tflops[key] = best_rate(_products(gemm_type(key), CPU_GEMM_SIZES if on_cpu else GEMM_SIZES))
            except RuntimeError as error:
                print(f"{key} is left out: {error}", file=sys.stderr)
        bandwidth = best_rate(_streams(_stream_bytes(device)))
    cache = torch.cuda.get_device_properties().L2_cache_size if device.type == "cuda" else None
    return {"source": "measured", "bandwidth_tbs": bandwidth, "tflops": tflops, "cache_bytes": cache}


def gemm_type(key: str) -> torch.dtype:
    """The MI300 series (gfx94) has an fp8 format of its own. Later AMD cards have the standard one."""
    if key == "fp8" and getattr(torch.cuda.get_device_properties(), "gcnArchName", "").startswith("gfx94"):
        return torch.float8_e4m3fnuz
    return GEMM_TYPES[key]


def _products(dtype: torch.dtype, sizes: tuple[int, ...]) -> Iterator[tuple[float, Callable[[], object]]]:
    """Matrix products to time. Their data is random, since zeros draw less power and run unrealistically fast."""
    scale = torch.ones(())
    product: Callable[..., object] = torch.mm
    if dtype == torch.int8:
        product = torch._int_mm
    elif dtype.itemsize == 1:
        product = partial(torch._scaled_mm, scale_a=scale, scale_b=scale, out_dtype=torch.bfloat16, use_fast_accum=True)
    for size in sizes:
        a, b = (torch.randn(2, size, size) * (1 if dtype.is_floating_point else 20)).to(dtype)
        yield 2 * size**3, partial(product, a, b.T)


def _streams(size: int) -> Iterator[tuple[float, Callable[[], object]]]:
    """A read, a copy and an addition to time, since devices differ in which gives the best bandwidth."""
    x, y, z = torch.randn(3, size // 4096, 1024)
    yield x.nbytes, partial(torch.sum, x, dim=1)
    yield 2 * x.nbytes, partial(z.copy_, x)
    yield 3 * x.nbytes, partial(torch.add, x, y, out=z)


def _stream_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return min(STREAM_BYTES, torch.cuda.mem_get_info()[0] // 4)
    return CPU_STREAM_BYTES


if __name__ == "__main__":
    print(json.dumps(measure_ceilings(choose_device(accelerated="--accelerated" in sys.argv))))
