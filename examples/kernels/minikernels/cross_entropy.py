"""The cross-entropy of each token, reading its logits once."""

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def _cross_entropy(logits_ptr, target_ptr, loss_ptr, words, BLOCK: tl.constexpr):
    token = tl.program_id(0)
    logits_ptr += token * words
    peak = -float("inf")
    mass = 0.0
    for start in range(0, words, BLOCK):
        word = start + tl.arange(0, BLOCK)
        logits = tl.load(logits_ptr + word, mask=word < words, other=-float("inf")).to(tl.float32)
        new_peak = tl.maximum(peak, tl.max(logits))
        mass = mass * tl.exp(peak - new_peak) + tl.sum(tl.exp(logits - new_peak))
        peak = new_peak
    chosen = tl.load(logits_ptr + tl.load(target_ptr + token)).to(tl.float32)
    tl.store(loss_ptr + token, peak + tl.log(mass) - chosen)


def cross_entropy(logits, target):
    tokens, words = logits.shape
    loss = torch.empty(tokens, dtype=torch.float32, device=logits.device)
    _cross_entropy[(tokens,)](logits, target, loss, words, BLOCK=BLOCK)
    return loss
