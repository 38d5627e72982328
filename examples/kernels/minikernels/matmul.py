"""A linear layer without a bias: `x @ weight.T`. The sizes of `weight` are multiples of 128."""

import torch
import triton
import triton.language as tl


@triton.jit
def _matmul(x_ptr, weight_ptr, y_ptr, tokens, outputs, inputs, BLOCK: tl.constexpr, STEP: tl.constexpr):
    token = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    output = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    x_ptrs = x_ptr + token * inputs + tl.arange(0, STEP)[None, :]
    weight_ptrs = weight_ptr + output * inputs + tl.arange(0, STEP)[:, None]
    y = tl.zeros((BLOCK, BLOCK), dtype=tl.float32)
    for done in range(0, inputs, STEP):
        y += tl.dot(tl.load(x_ptrs + done, mask=token < tokens, other=0.0), tl.load(weight_ptrs + done))
    tl.store(y_ptr + token * outputs + output, y, mask=token < tokens)


def matmul(x, weight):
    (tokens, inputs), outputs = x.shape, len(weight)
    y = torch.empty(tokens, outputs, dtype=x.dtype, device=x.device)
    grid = triton.cdiv(tokens, 128), outputs // 128
    _matmul[grid](x, weight, y, tokens, outputs, inputs, BLOCK=128, STEP=64, num_warps=4, num_stages=3)
    return y
