"""Keeps the C heap from holding on to the peaks of large uploads. It works best with glibc."""

import ctypes
import gc

LARGE_BYTES, LARGE_CASES = 16 * 2**20, 20_000
"""Below these, taking the pages back for the next upload costs more than keeping them."""

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """By default each thread has a heap, which keeps the peak of the largest upload that the thread has read."""
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def return_free_pages() -> None:
    """Arrays and Python objects have separate heaps, so pages that one has freed are of no use to the other."""
    # A full collection also empties the free lists, whose few objects each keep a megabyte of the heap.
    gc.collect()
    if malloc_trim := getattr(_LIBC, "malloc_trim", None):
        malloc_trim(0)
