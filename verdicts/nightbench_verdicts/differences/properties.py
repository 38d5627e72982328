"""Which of a case's properties differ from its base's, and which of them change too often to tell anything."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice

import orjson

from nightbench_schemas.base import Scalar
from nightbench_schemas.report import Difference

Properties = dict[str, str]
ChangeLog = dict[str, list[bool]]
"""For each property, whether it changed in many cases on each of the last runs that had it."""

WINDOW = 8
MANY = 0.25
"""A measurement that is rounded keeps its value in some cases, so this share of them is enough."""
MOST_PROPERTIES = 500

_BOOKKEEPING = {"reproduce", "check", "suite", "tier", "op"}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+([eE][-+]?[0-9]+)?|-?[0-9][eE][-+][0-9]+")
_STAMP_NAME = re.compile(r"(^|[_.-])(id|pid|uuid|seed|time|timestamp|date|at|host|hostname|duration|elapsed)$")
_STAMP_VALUE = re.compile(r"\d\d:\d\d|\d\.\d\d|(?=[a-f]{0,7}\d)[0-9a-f]{8}")


def changed_names(before: Properties, after: Properties) -> list[str]:
    """A property that one side lacks is unknown, and not changed."""
    return [
        name
        for name, value in after.items()
        if (old := before.get(name, value)) != value and typed(old) != typed(value)
    ]


def shared_names(before: str, after: str) -> Iterable[str]:
    """The properties that are in both of these JSON objects."""
    return set(orjson.loads(before)).intersection(orjson.loads(after))


def typed(text: str) -> Scalar:
    """The number that the text spells plainly, or else the text."""
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FRACTION.fullmatch(text) and math.isfinite(float(text)) else text


def logged(
    log: ChangeLog, compared: Iterable[Iterable[str]], changed: Iterable[Iterable[str]], counts: Sequence[int]
) -> ChangeLog:
    """The log with one more run. The lists have an item for each group of like cases, and `counts` are their sizes.

    `compared` are the properties that a case's last run had too.
    """
    cases: Counter[str] = Counter()
    changes: Counter[str] = Counter()
    for tally, groups in ((cases, compared), (changes, changed)):
        for names, count in zip(groups, counts, strict=True):
            for name in names:
                tally[name] += count
    latest = {name: [*log.get(name, ()), changes[name] > MANY * cases[name]][-WINDOW:] for name in sorted(cases)}
    earlier = ((name, runs) for name, runs in log.items() if name not in latest)
    return dict(islice(chain(latest.items(), earlier), MOST_PROPERTIES))


def is_volatile(name: str, value: str, log: ChangeLog) -> bool:
    """Whether it has changed on most runs. On its first change there is only its look to go by.

    It is then taken for volatile if it looks like a time stamp, an id or a measurement.
    """
    runs = log.get(name, [True])
    if runs == [True]:
        return bool(_STAMP_NAME.search(name) or _STAMP_VALUE.search(value))
    return 2 * sum(runs) > len(runs)


def telling_names(
    names: Iterable[str], after: Properties, log: ChangeLog, metrics: Collection[str], rivals: tuple[str, ...]
) -> list[str]:
    """Those of the changed `names` that may explain a move. `rivals` are the prefixes of the rivals' properties."""
    return [
        name
        for name in names
        if not (name in _BOOKKEEPING or name in metrics or is_volatile(name, after[name], log))
        and not name.startswith(rivals)
    ]


def property_differences(before: Properties, after: Properties, names: Iterable[str]) -> list[Difference]:
    """Whole numbers come first, as settings mostly are, then words, then fractions."""
    differences = [Difference(what=name, before=typed(before[name]), after=typed(after[name])) for name in names]
    return sorted(differences, key=lambda one: ((int, str, float).index(type(one.after)), one.what))
