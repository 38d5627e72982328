"""Rotary position embedding, pairing each head's first half with its second."""

import torch
import triton
import triton.language as tl


@triton.jit
def _rope(x_ptr, cos_ptr, sin_ptr, y_ptr, HEADS: tl.constexpr, HALF: tl.constexpr):
    token = tl.program_id(0)
    pair = tl.arange(0, HALF)[None, :]
    offset = (token * HEADS + tl.arange(0, HEADS)[:, None]) * 2 * HALF + pair
    first = tl.load(x_ptr + offset).to(tl.float32)
    second = tl.load(x_ptr + offset + HALF).to(tl.float32)
    cos = tl.load(cos_ptr + token * HALF + pair)
    sin = tl.load(sin_ptr + token * HALF + pair)
    tl.store(y_ptr + offset, first * cos - second * sin)
    tl.store(y_ptr + offset + HALF, second * cos + first * sin)


def rope(x, cos, sin):
    """`x` is (tokens, heads, head size); the last two are powers of two."""
    tokens, heads, size = x.shape
    y = torch.empty_like(x)
    _rope[(tokens,)](x, cos, sin, y, HEADS=heads, HALF=size // 2)
    return y
