"""Layer normalisation over the last dimension."""

import torch
import triton
import triton.language as tl


@triton.jit
def _layer_norm(x_ptr, gain_ptr, shift_ptr, y_ptr, features, eps, BLOCK: tl.constexpr):
    feature = tl.arange(0, BLOCK)
    valid = feature < features
    start = tl.program_id(0) * features
    x = tl.load(x_ptr + start + feature, mask=valid, other=0.0).to(tl.float32)
    centred = tl.where(valid, x - tl.sum(x) / features, 0.0)
    y = centred * tl.rsqrt(tl.sum(centred * centred) / features + eps)
    y = y * tl.load(gain_ptr + feature, mask=valid) + tl.load(shift_ptr + feature, mask=valid)
    tl.store(y_ptr + start + feature, y, mask=valid)


def layer_norm(x, gain, shift, eps=1e-5):
    tokens, features = x.shape
    y = torch.empty_like(x)
    _layer_norm[(tokens,)](x, gain, shift, y, features, eps, BLOCK=triton.next_power_of_2(features), num_warps=8)
    return y
