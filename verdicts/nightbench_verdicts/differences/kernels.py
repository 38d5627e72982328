"""Pairs a call's kernels with those of its base, and lists what differs."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import count

from nightbench_schemas.kernels import Kernel, KernelPair
from nightbench_schemas.report import Difference
from nightbench_verdicts.differences.kernel_names import is_copy, library_of, short_name, told_apart

LAUNCH_SETTINGS = ("block", "grid", "shared_bytes")
FIELDS = ("local_bytes", "registers", "calls", *LAUNCH_SETTINGS, "code")
"""The most telling first."""

_LIKENESSES: tuple[Callable[[Kernel], Hashable], ...] = (
    lambda kernel: (kernel.name, kernel.code, kernel.grid, kernel.block, kernel.shared_bytes),
    lambda kernel: (kernel.name, kernel.code),
    lambda kernel: (kernel.name, kernel.grid, kernel.block),
    lambda kernel: kernel.name,
    lambda kernel: (short_name(kernel.name), is_copy(kernel.name)),
    lambda kernel: (library_of(kernel.name), is_copy(kernel.name)),
    lambda kernel: is_copy(kernel.name),
)
"""The closest first. Specialisations share a name, so the name alone pairs only what nothing closer has."""


def pair_kernels(before: Sequence[Kernel], after: Sequence[Kernel]) -> list[KernelPair]:
    """The call's kernels in their order, then those that are gone. Among equally alike ones, the longest pair up."""
    partner: dict[int, int] = {}
    old, new = (sorted(range(len(side)), key=[-(one.ms or 0) for one in side].__getitem__) for side in (before, after))
    for likeness in _LIKENESSES:
        if not (old and new):
            break
        waiting: dict[Hashable, list[int]] = {}
        for place in reversed(old):
            waiting.setdefault(likeness(before[place]), []).append(place)
        for place in new:
            if alike := waiting.get(likeness(after[place])):
                partner[place] = alike.pop()
        taken = set(partner.values())
        old, new = [place for place in old if place not in taken], [place for place in new if place not in partner]
    sides: list[tuple[Kernel | None, Kernel | None]] = [
        (before[partner[place]] if place in partner else None, kernel) for place, kernel in enumerate(after)
    ]
    sides += [(before[place], None) for place in sorted(old)]
    labels = _labels([*after, *(before[place] for place in sorted(old))])
    return [
        KernelPair(name=name, launch=launch, before=first, after=second, changed=_changed(first, second))
        for (name, launch), (first, second) in zip(labels, sides, strict=True)
    ]


def _labels(kernels: Sequence[Kernel]) -> list[tuple[str, int | None]]:
    """Each kernel's short name, and its number among those that share it."""
    names = [short_name(kernel.name) for kernel in kernels]
    numbers = {name: count(1) for name, launches in Counter(names).items() if launches > 1}
    return [(name, next(numbers[name]) if name in numbers else None) for name in names]


def _changed(before: Kernel | None, after: Kernel | None) -> list[str]:
    """What one side could not read is unknown, and not changed."""
    if before is None or after is None:
        return ["name"]
    values = ((field, value_of(before, field), value_of(after, field)) for field in ("name", *FIELDS))
    return [field for field, old, new in values if old != new and old not in (None, "") and new not in (None, "")]


def value_of(kernel: Kernel, field: str) -> str | int | list[int] | None:
    """A field as it is compared: `calls` is a mean that wavers, and a dimension that is left out is 1."""
    value = getattr(kernel, field)
    if isinstance(value, tuple):
        return [*value, 1, 1][:3]
    return round(value) if isinstance(value, float) else value


def now_spills(before: Kernel, after: Kernel) -> bool:
    """Whether its local memory has more than doubled. A few bytes of stack are usual, and say nothing."""
    return before.local_bytes is not None and (after.local_bytes or 0) > 2 * before.local_bytes


def most_telling_first(pairs: Sequence[KernelPair]) -> list[KernelPair]:
    """The pairs that differ, by the time that they gained or lost. Without times, spills and new kernels lead."""

    def rank(pair: KernelPair) -> tuple[float, bool, bool]:
        before, after = (kernel.ms if kernel else 0.0 for kernel in (pair.before, pair.after))
        moved = 0.0 if before is None or after is None else abs(after - before)
        return moved, bool(pair.before and pair.after and now_spills(pair.before, pair.after)), "name" in pair.changed

    return sorted((pair for pair in pairs if pair.changed), key=rank, reverse=True)


def differences_of(pair: KernelPair) -> list[Difference]:
    before, after = pair.before, pair.after
    if before is None or after is None:
        return [Difference(what="kernel", before=before and pair.label, after=after and pair.label)]
    differences = [
        Difference(what=f"{pair.label} {field}", before=value_of(before, field), after=value_of(after, field))
        for field in pair.changed
        if field != "name"
    ]
    if "name" in pair.changed:
        old, new = told_apart(before.name, after.name)
        differences.insert(0, Difference(what="kernel", before=old, after=new))
    return differences
