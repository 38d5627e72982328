"""Kernels as the runner records them."""

import hashlib
import json

COPY = (
    "void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<at::native::direct_copy_kernel_cuda"
    "(at::TensorIteratorBase&)::{lambda()#3}::operator()() const::{lambda(c10::BFloat16)#1}>>(int, Op)"
)


def kernel(name="_group_norm_forward_kernel", **fields):
    usual = {"code": "aaaa", "grid": [128, 16, 1], "block": [128, 1, 1], "shared_bytes": 16, "registers": 255}
    known = {"name": name, **usual, "local_bytes": 56, "calls": 1, "ms": 0.243} | fields
    return {field: value for field, value in known.items() if value is not None}


SPILLING = kernel(code="bbbb", registers=32, local_bytes=6152, ms=1.776)
SPILL = "`_group_norm_forward_kernel` now spills: local memory 56 → 6,152 bytes a thread, registers 255 → 32."


def launching(*kernels, who="ours"):
    """The properties of an implementation that launches these kernels."""
    untimed = sorted(json.dumps(one | {"ms": 0}) for one in kernels)
    return {f"{who}_kernels": json.dumps(kernels), f"{who}_code_id": hashlib.sha256(str(untimed).encode()).hexdigest()}
