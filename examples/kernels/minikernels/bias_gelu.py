"""A bias and the exact GELU in one pass."""

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def _bias_gelu(x_ptr, bias_ptr, y_ptr, features, BLOCK: tl.constexpr):
    feature = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    valid = feature < features
    offset = tl.program_id(0) * features + feature
    z = tl.load(x_ptr + offset, mask=valid).to(tl.float32) + tl.load(bias_ptr + feature, mask=valid)
    tl.store(y_ptr + offset, 0.5 * z * (1 + tl.erf(z * 0.7071067811865476)), mask=valid)


def bias_gelu(x, bias):
    tokens, features = x.shape
    y = torch.empty_like(x)
    _bias_gelu[tokens, triton.cdiv(features, BLOCK)](x, bias, y, features, BLOCK=BLOCK)
    return y
