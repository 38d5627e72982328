"""Recognising a case under a new name."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping

from nightbench_verdicts.columns import Flags, Ints, Texts, where
from nightbench_verdicts.ledger import COMPILE, Ledger
from nightbench_verdicts.names import function_of, module_of, name_of, parameters_of

Key = Callable[[Ledger, int], Hashable]


def by_alias(past: Ledger, present: Ledger, rows: Ints, aliases: Mapping[str, str]) -> dict[int, int]:
    """Maps each aliased row of `present` to its row in `past`. `rows` are the matches by id."""
    taken = set(rows.tolist())
    free = {(past.kind[row], past.id[row]): row for row in range(len(past)) if row not in taken}
    matches = {}
    for row, (kind, name) in enumerate(zip(present.kind, present.id, strict=True)):
        for _ in aliases if rows[row] < 0 else ():
            if (name := aliases.get(name)) is None:
                break
            if (kind, name) in free:
                matches[row] = free.pop((kind, name))
                break
    return matches


def by_likeness(past: Ledger, gone: Flags, present: Ledger, new: Flags) -> dict[int, int]:
    """Maps each new row of `present` to the row in `past` that it was renamed from, where only one fits.

    A case that has just gone and one that has just come are the same if each is the other's only match on one of
    the keys below, and neither their ops nor their work disagree.
    """
    old_rows, new_rows = where(gone & (past.kind != COMPILE)), where(new)
    if not old_rows or not new_rows:
        return {}
    old_functions, new_functions = _functions(past.id[~past.retired]), _functions(present.id)
    old_work, new_work = (Counter(zip(side.op, side.work, strict=True)) for side in (past, present))

    def moved(side: Ledger, row: int) -> Hashable:
        return name_of(side.id[row])

    def same_work(side: Ledger, row: int) -> Hashable:
        work = side.op[row], side.work[row]
        alone = side.work[row] and old_work[work] == new_work[work] == 1
        return alone and (work, side.op[row] or module_of(side.id[row]))

    def function_renamed(side: Ledger, row: int) -> Hashable:
        case = side.id[row]
        function = module_of(case), function_of(case)
        wholly = not (function in old_functions and function in new_functions)
        # One parameter such as `[float16]` is shared by unrelated tests, unless the op agrees too.
        telling = side.op[row] or old_functions[function] + new_functions[function] > 1
        return wholly and telling and parameters_of(case) and (side.op[row] or function[0], parameters_of(case))

    matches: dict[int, int] = {}
    for key in (moved, same_work, function_renamed):
        olds, news = _unique(past, old_rows, key), _unique(present, new_rows, key)
        for shared in olds.keys() & news.keys():
            old, row = olds[shared], news[shared]
            pairs = (past.op[old], present.op[row]), (past.work[old], present.work[row])
            if all(before == after or not before or not after for before, after in pairs):
                matches[row] = old
        old_rows = sorted(set(old_rows) - set(matches.values()))
        new_rows = [row for row in new_rows if row not in matches]
    return matches


def _functions(cases: Texts) -> Counter[tuple[str, str]]:
    return Counter((module_of(case), function_of(case)) for case in cases)


def _unique(side: Ledger, rows: list[int], key: Key) -> dict[Hashable, int]:
    keys = {row: (side.kind[row], value) for row in rows if (value := key(side, row))}
    counts = Counter(keys.values())
    return {value: row for row, value in keys.items() if counts[value] == 1}
