"""Each function declares a kernel's problems once; Nightbench checks every shape and times every shape."""

import torch
import torch.nn.functional as F
from minikernels import bias_gelu as activations
from minikernels import cross_entropy as losses
from minikernels import layer_norm as norms
from minikernels import matmul as products
from minikernels import rope as embeddings

from nightbench import Workload, workload

HALVES = [torch.bfloat16, torch.float16]


@workload(shapes=[(64, 4096), (4096, 4096), (8192, 8192), (16384, 5120)], dtypes=HALVES)
def layer_norm(shape, dtype):
    def with_torch(x, gain, shift):
        return F.layer_norm(x, gain.shape, gain, shift)

    x = torch.randn(shape, dtype=dtype)
    return Workload(
        inputs=(x, torch.randn(shape[1], dtype=dtype), torch.randn(shape[1], dtype=dtype)),
        subject=norms.layer_norm,
        reference=with_torch,
        rivals={"torch": with_torch},
        flops=8 * x.numel(),
        bytes=2 * x.nbytes,
        roof_key="fp32",
    )


@workload(shapes=[(64, 14336), (2048, 4096), (4096, 14336)], dtypes=HALVES, tier="smoke")
def bias_gelu(shape, dtype):
    def with_torch(x, bias):
        return F.gelu(x + bias)

    x = torch.randn(shape, dtype=dtype)
    return Workload(
        inputs=(x, torch.randn(shape[1], dtype=dtype)),
        subject=activations.bias_gelu,
        reference=with_torch,
        rivals={"torch": with_torch},
        flops=6 * x.numel(),
        bytes=2 * x.nbytes,
        roof_key="fp32",
    )


@workload(shapes=[(64, 32, 128), (4096, 32, 128), (16384, 8, 128)], dtypes=HALVES)
def rope(shape, dtype):
    def with_torch(x, cos, sin):
        first, second = x.chunk(2, dim=-1)
        return torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1)

    x = torch.randn(shape, dtype=dtype)
    angles = torch.rand(shape[0], 1, shape[2] // 2) * 2 * torch.pi
    return Workload(
        inputs=(x, angles.cos().to(dtype), angles.sin().to(dtype)),
        subject=embeddings.rope,
        reference=with_torch,
        rivals={"torch": with_torch},
        flops=3 * x.numel(),
        bytes=2 * (x.nbytes + angles.numel() * x.itemsize),
        roof_key="fp32",
    )


@workload(shapes=[(256, 32000), (4096, 32000), (1024, 128256)], dtypes=HALVES)
def cross_entropy(shape, dtype):
    def with_torch(logits, target):
        return F.cross_entropy(logits, target, reduction="none")

    logits = torch.randn(shape, dtype=dtype)
    return Workload(
        inputs=(logits, torch.randint(shape[1], shape[:1])),
        subject=losses.cross_entropy,
        reference=with_torch,
        rivals={"torch": with_torch},
        flops=4 * logits.numel(),
        bytes=logits.nbytes,
        roof_key="fp32",
    )


@workload(shapes=[(128, 4096, 4096), (1024, 4096, 4096), (2048, 2048, 2048), (4096, 4096, 4096)], dtypes=HALVES)
def matmul(shape, dtype):
    tokens, outputs, inputs = shape
    x, weight = torch.randn(tokens, inputs, dtype=dtype), torch.randn(outputs, inputs, dtype=dtype)
    return Workload(
        inputs=(x, weight),
        subject=products.matmul,
        reference=F.linear,
        rivals={"cublas": F.linear},
        flops=2 * tokens * outputs * inputs,
        bytes=x.nbytes + weight.nbytes + tokens * outputs * x.itemsize,
    )
