"""Following a case whose id changes without a rename: by chance, or as matrix legs and namesakes come and go."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from nightbench_schemas.base import Scalar
from nightbench_schemas.case_ids import EXECUTABLE, label_value, split_settings, steady_id, steady_path
from nightbench_schemas.decisions import Decisions
from nightbench_schemas.report import Finding
from nightbench_verdicts.columns import Flags, Texts, where
from nightbench_verdicts.ledger import Ledger

Setup = Mapping[str, Scalar]


def by_chance(past: Ledger, present: Ledger, new: Flags) -> dict[int, int]:
    """Maps rows of `present` to those of `past` whose ids differ only by an address, a temporary path or a card.

    Several with one such id, as lambdas have, are matched in their order while their number stays the same. An
    address that recurs says nothing, but a card that is in both runs is still that card.
    """
    wanted = {steady for case in present.id[new] if (steady := steady_id(case)) != case}
    if not wanted:
        return {}
    olds, news = (_grouped(side, range(len(side)), steady_id) for side in (past, present))
    matches: dict[int, int] = {}
    for key in news.keys() & olds.keys():
        last = past.seen[olds[key]].max()
        latest = [row for row in olds[key] if past.seen[row] == last]
        if key[1] in wanted and len(latest) == len(news[key]):
            stayed = {case for case in set(past.id[latest]) & set(present.id[news[key]]) if steady_path(case) == case}
            matches |= zip(
                (row for row in news[key] if present.id[row] not in stayed),
                (row for row in latest if past.id[row] not in stayed),
                strict=True,
            )
    return matches


def by_label(past: Ledger, gone: Flags, present: Ledger, new: Flags, setups: tuple[Setup, Setup]) -> dict[int, int]:
    """Maps new rows of `present` to gone rows of `past` that have the same id under other labels, or none.

    `setups` are the environments of the two sides, which stand in for a label that an id lacks. A leg continues the
    only one that it agrees with. Legs that are left over in equal numbers have had their versions raised.
    """

    def plain(case: str) -> str:
        return steady_id(split_settings(case)[0])

    if not any(split_settings(case)[1] for case in (*past.id[gone], *present.id[new])):
        return {}

    def agree(old: int, row: int) -> bool:
        before, after = split_settings(past.id[old])[1], split_settings(present.id[row])[1]
        if past.executable[old] != present.executable[row] and EXECUTABLE in before | after:
            return False
        keys = (before | after).keys() - {EXECUTABLE}
        before, after = (
            {key: label_value(setup[key]) for key in keys if key in setup} | labels
            for labels, setup in zip((before, after), setups, strict=True)
        )
        return all(before[key] == after[key] for key in keys if key in before and key in after)

    olds, news = _grouped(past, where(gone), plain), _grouped(present, where(new), plain)
    matches: dict[int, int] = {}
    for key in olds.keys() & news.keys():
        pairs = [(row, old) for row in news[key] for old in olds[key] if agree(old, row)]
        found = {row: old for row, old in pairs if sum(row == one or old == other for one, other in pairs) == 1}
        left = sorted(
            (old for old in olds[key] if old not in found.values() and not past.retired[old]), key=past.id.__getitem__
        )
        rest = sorted((row for row in news[key] if row not in found), key=present.id.__getitem__)
        # An executable that arrives as another goes is not its successor, unless their labels say so.
        labels = {split_settings(case)[1].get(EXECUTABLE) for case in (*past.id[left], *present.id[rest])}
        if len(left) == len(rest) and len(labels) == 1:
            found |= zip(rest, left, strict=True)
        matches |= found
    return matches


def _grouped(side: Ledger, rows: Iterable[int], name: Callable[[str], str]) -> dict[tuple[int, str], list[int]]:
    groups: dict[tuple[int, str], list[int]] = {}
    for row in rows:
        groups.setdefault((int(side.kind[row]), name(side.id[row])), []).append(row)
    return groups


def under_present_ids(decisions: Decisions, ids: Texts, past: Ledger) -> Decisions:
    """The decisions, made to cover the ids that their cases have in this run.

    What was decided of a case holds whatever its address is tonight, and for each leg that it has been split into.
    """
    named = {case for case, _ in decisions.accepted} | {case for one in decisions.findings for case in one.cases}
    absent = (named | decisions.aliases.keys()) - set(ids) if named or decisions.aliases else set()
    if not absent:
        return decisions
    whole: dict[str, list[str]] = {}
    split: dict[str, list[str]] = {}
    for case in dict.fromkeys(ids):
        whole.setdefault(steady := steady_id(case), []).append(case)
        if (plain := split_settings(steady)[0]) != steady:
            split.setdefault(plain, []).append(case)
    heirs, known = {}, set(past.id)
    for case in absent:
        same = whole.get(steady := steady_id(case), [])
        # Of several lambdas, nothing says which one was meant. Two ids that the history keeps apart are two cases.
        is_heir = len(same) == 1 and not known.issuperset((case, *same))
        heirs[case] = same if is_heir else split.get(steady, [])

    def widened(finding: Finding) -> Finding:
        pairs = [(heir, case) for case in finding.cases for heir in heirs.get(case, ())]
        levels = {heir: finding.levels[case] for heir, case in pairs if case in finding.levels}
        update = {"cases": [*finding.cases, *(heir for heir, _ in pairs)], "levels": levels | finding.levels}
        return finding.model_copy(update=update) if pairs else finding

    accepted = {(heir, commit) for case, commit in decisions.accepted for heir in heirs.get(case, ())}
    aliases = {
        heir: old + heir.removeprefix(new)
        for new, old in decisions.aliases.items()
        for heir in heirs.get(new, ())
        if heir.startswith(new)
    }
    return replace(
        decisions,
        accepted=decisions.accepted | accepted,
        aliases=aliases | decisions.aliases,
        findings=tuple(map(widened, decisions.findings)),
    )
