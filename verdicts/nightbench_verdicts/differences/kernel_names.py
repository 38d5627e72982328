"""What a kernel's name tells: a short form of it, the library that it comes from, and whether it copies or fills."""

import re

from nightbench_verdicts.wording import shorten

LONGEST_NAME = 80

_INNERMOST_BRACKETS = re.compile(r"<[^<>]*>|(?<! )\([^()]*\)")
_OPEN_BRACKET = re.compile(r"<|(?<! )\(")
_LIBRARIES = {
    "cuDNN": re.compile(r"cudnn|xmma_(fprop|dgrad|wgrad)|implicit_convolve"),
    "cuBLAS": re.compile(
        r"cublas|nvjet|xmma_gemm|gemv2[NT]_kernel|gemvx|\bcutlass_\d+_\w*gemm|^(volta|turing|ampere)_\w*gemm"
    ),
    "The BLAS library": re.compile(r"^Cijk_"),
}
_DEEPEST_NESTING = 50


def short_name(name: str) -> str:
    """`void at::native::reduce_kernel<512, 1>(Op)` is `reduce_kernel`."""
    bare = name.replace("(anonymous namespace)", "")
    for _ in range(_DEEPEST_NESTING):
        bare, removed = _INNERMOST_BRACKETS.subn("", bare)
        if not removed:
            break
    # A name that was cut off leaves a bracket open.
    bare = _OPEN_BRACKET.split(bare)[0].removeprefix("void ").rpartition("::")[2].strip()
    return shorten(bare or name or "unnamed", LONGEST_NAME)


def told_apart(first: str, second: str) -> tuple[str, str]:
    """Two names, as short as they can be while they still differ."""
    short = short_name(first), short_name(second)
    if short[0] != short[1]:
        return short
    shared = next((place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), len(first))
    start = max(min(shared, len(second)) - LONGEST_NAME // 2, 0)
    lead = f"{short[0]}…" if start else ""
    return lead + shorten(first[start:], LONGEST_NAME), lead + shorten(second[start:], LONGEST_NAME)


def library_of(name: str) -> str | None:
    """The vendor's library that chooses among kernels with such names."""
    return next((library for library, pattern in _LIBRARIES.items() if pattern.search(name)), None)


def is_copy(name: str) -> bool:
    """PyTorch's copies say so in a template argument, but CUTLASS's products also have a `Copy` among theirs."""
    return "copy_kernel" in name or re.search("copy|memcpy", short_name(name), re.IGNORECASE) is not None


def is_fill(name: str) -> bool:
    """Whether it writes one value everywhere, as `torch.zeros` does."""
    return "FillFunctor" in name or name.startswith("Memset")
