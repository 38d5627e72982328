"""Compares each case of a run with the version of it that its base was read on."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, dropwhile, repeat, starmap

import numpy as np
import orjson

from nightbench_schemas.kernels import KernelPair, parse_kernels
from nightbench_schemas.metrics import UNNAMED
from nightbench_schemas.report import Code, Difference
from nightbench_verdicts.columns import Flags, Floats, Ints, distinct, locate
from nightbench_verdicts.differences.kernels import differences_of, most_telling_first, pair_kernels
from nightbench_verdicts.differences.properties import (
    Properties,
    changed_names,
    logged,
    property_differences,
    shared_names,
    telling_names,
)
from nightbench_verdicts.differences.sentences import Source, sentence
from nightbench_verdicts.differences.versions import MOST_VERSIONS, Versions, base_among, covers_code, versions_in
from nightbench_verdicts.run import Run
from nightbench_verdicts.suspects import touches_source
from nightbench_verdicts.timing.measurements import Measurements
from nightbench_verdicts.timing.record import Evidence

MOST_DIFFERENCES = 20
"""Of kernels, and as many of properties."""


@dataclass(frozen=True)
class Explanation:
    """The fields of a `CaseReport` that say what differs from its base."""

    code: Code | None = None
    explanation: str | None = None
    differences: list[Difference] = field(default_factory=list)
    kernels: list[KernelPair] = field(default_factory=list)


class Differ:
    """Its columns have a row for each of `cases`, the snapshot's cases that have a reading to judge."""

    def __init__(self, run: Run, past: Versions, readings: Measurements) -> None:
        gates = np.array([profile.gates for profile in run.profiles])[readings.metric]
        cases = np.unique(readings.case[readings.ours & readings.live & gates])
        self.run, self.past, self.cases = run, past, cases
        self.now = now = versions_in(run.snapshot, run.ours, cases)
        now.serial, now.seen[:] = run.after.serial[cases], run.ref.number
        newest = np.flatnonzero(past.age == 0)
        self._last = np.append(newest, -1)[locate(past.serial[newest], now.serial)]
        last, known = past.aligned(self._last), self._last >= 0
        self._metrics = {prefix + one.name for one in run.profiles for prefix in ("", f"{run.subject}_", f"{UNNAMED}_")}

        recompiled = ~known | (now.code_id != last.code_id)
        now.has_code = last.has_code.copy()
        now.has_code[recompiled] = list(map(covers_code, now.code_id[recompiled], now.kernels[recompiled]))
        same = known & (now.properties == last.properties)
        changed = known & ~same
        now.properties[same] = last.properties[same]  # One object for the two.
        now.settle()
        kept = Counter(now.properties[same].tolist())
        pairs, places = distinct(list(zip(last.properties[changed], now.properties[changed], strict=True)))
        changes = [changed_names(*map(orjson.loads, pair)) for pair in pairs]
        compared = chain(starmap(shared_names, pairs), map(orjson.loads, kept))
        counts = [*np.bincount(places).tolist(), *kept.values()]
        self.change_log = logged(run.notes.property_changes, compared, chain(changes, repeat((), len(kept))), counts)
        telling = [
            bool(names and self._telling(names, orjson.loads(after)))
            for names, (_, after) in zip(changes, pairs, strict=True)
        ]
        self.is_new: Flags = recompiled
        """Whether it differs from the case's last run."""
        self.is_new[changed] |= np.array(telling, bool)[places]
        self.is_plain: Flags = ~self.is_new & ~np.isnan(last.lowest)
        """Whether it is the case's last version, and that has had a reading which counts."""

    @cached_property
    def _rivals(self) -> tuple[str, ...]:
        own = f"{self.run.subject}_"
        return tuple(prefix for name in set(self.run.implementations) if not own.startswith(prefix := f"{name}_"))

    def _telling(self, names: list[str], after: Properties) -> list[str]:
        return telling_names(names, after, self.change_log, self._metrics, self._rivals)

    @cached_property
    def _by_serial(self) -> tuple[Ints, Ints]:
        order = np.lexsort((self.past.age, self.past.serial))
        return order, self.past.serial[order]

    def _versions_of(self, row: int) -> Ints:
        """The case's rows in `past`, the newest first."""
        (order, serials), serial = self._by_serial, self.now.serial[row]
        return order[np.searchsorted(serials, serial) : np.searchsorted(serials, serial, side="right")]

    def evidence(self, case: int, base: float, value: float, noise: float) -> Evidence:
        """What the case's code says of its move. Code that comes and goes, as an autotuner's does, says nothing."""
        row = int(np.searchsorted(self.cases, case))
        code_id = self.now.code_id[row]
        code = self.explain(row, base, value, noise).code if code_id else None
        if code != "changed":
            return Evidence.CODE_SAME if code else Evidence.NONE
        earlier = self.past.code_id[self._versions_of(row)].tolist()
        came_and_went = code_id in dropwhile(code_id.__eq__, earlier)
        return Evidence.NONE if came_and_went else Evidence.CODE_CHANGED

    def explain(self, row: int, base: float = math.nan, value: float = math.nan, noise: float = 0) -> Explanation:
        """What differs from the version that read `base`; without a move, from the last one whose reading counted."""
        rows = self._versions_of(row)
        if abs(value - base) > 0:
            old = base_among(self.past, rows, base, value, noise)
        else:
            old = next(iter(rows[~np.isnan(self.past.lowest[rows])].tolist()), None)
        return Explanation() if old is None else self._between(old, row)

    def _between(self, old: int, row: int) -> Explanation:
        past, now = self.past, self.now
        lists = [parse_kernels(text) if text else [] for text in (past.kernels[old], now.kernels[row])]
        pairs = pair_kernels(*lists) if all(lists) else []
        known = past.has_code[old] and now.has_code[row]
        same = known and past.code_id[old] == now.code_id[row]
        if same:
            # A kernel was renamed, or a list of only the longest kernels ends differently.
            pairs = [pair.model_copy(update={"changed": []}) if "name" in pair.changed else pair for pair in pairs]
        differences = [one for pair in most_telling_first(pairs) for one in differences_of(pair)]
        if known and not same and not differences:
            differences = [Difference(what="code_id", before=past.code_id[old], after=now.code_id[row])]
        code: Code | None = "changed" if differences else "same" if same else None
        before, after = orjson.loads(past.properties[old]), orjson.loads(now.properties[row])
        properties = property_differences(before, after, self._telling(changed_names(before, after), after))
        source = self._source(row, int(past.seen[old])) if code == "changed" else "unknown"
        differences = differences[:MOST_DIFFERENCES] + properties[:MOST_DIFFERENCES]
        return Explanation(code, sentence(code, pairs, properties, source), differences, pairs)

    def _source(self, row: int, since: int) -> Source:
        log = self.run.log
        if log.same_tree(since):
            return "rebuilt" if any(_is_software(change.key) for change in log.changes_since(since)) else "same"
        return "touched" if touches_source(log.commits_since(since), self.run.clues(self.cases[row])) else "unknown"

    def next_versions(self, values: Floats, restarted: Flags) -> Versions:
        """The versions after this run. `values` are the readings that count; a `restarted` case forgets its past."""
        past, now, continued = self.past.copy(), self.now.copy(), ~self.is_new & ~restarted
        now.lowest, now.highest = values.copy(), values.copy()
        last = self._last[continued]
        now.lowest[continued] = np.fmin(values[continued], past.lowest[last])
        now.highest[continued] = np.fmax(values[continued], past.highest[last])
        past.age += np.isin(past.serial, now.serial[~continued])
        kept = (past.age < MOST_VERSIONS) & ~np.isin(past.serial, now.serial[restarted])
        kept[last] = False
        return now.join(past.take(kept))


def _is_software(key: str) -> bool:
    """Whether this part of the environment can change what a source compiles to."""
    return not key.endswith(("_mhz", "_w", "throttle_reasons"))
