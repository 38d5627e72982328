"""Geometric means of speed-ups, and the index that chains them through time.

A gain is the logarithm of a speed-up, so a geometric mean is `exp(mean(gain))`. This module imports pandas, so callers
import it when they need it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nightbench_schemas.scorecard import CaseSpeedup, Mean, Scores
from nightbench_verdicts.columns import Floats
from nightbench_verdicts.reading_table import RATES, ReadingTable
from nightbench_verdicts.timing.parameters import PARAMETERS

_OTHER = "_other"
_KNOWN = ["preferred", "fallback", "timing", "l2_flush", "flops", "bytes"]
"""The logarithms of a reading's two times, or of its one value, and the conditions that it was taken under."""


class Scoring:
    """The readings of some runs in one metric. The runs are given oldest first, and are named by their place."""

    def __init__(self, tables: Sequence[ReadingTable], metric: str | None = None, op: str | None = None) -> None:
        self._tables, self._last = tables, len(tables) - 1
        frame = pd.concat(_frames(tables, metric, op), ignore_index=True)
        # Texts become numbers, with 0 for "", since a year of runs has a million rows.
        self._texts: dict[str, dict[Any, str]] = {}
        for name in ("op", "name", "timing", "l2_flush"):
            codes, texts = pd.factorize(np.append(np.array([""], object), frame[name].to_numpy(object)))
            frame[name], self._texts[name] = codes[1:], dict(enumerate(texts))
        self._ours = frame[frame["name"] == 0]
        pairs = frame[frame["name"] != 0].merge(
            self._ours[["run", "case", *_KNOWN]], on=["run", "case"], suffixes=(_OTHER, "")
        )
        self._rivals = pairs.assign(gain=_gain(pairs).where(~_differs(pairs, "timing"))).dropna(subset="gain")

    def mean_against(self, base: int) -> Mean | None:
        return self._means(self._against(base), "run").get((self._last,))

    def overall(self, base: int | None) -> Scores:
        """The last run's scores."""
        return self._scores(base, "run").get(self._last, Scores())

    def scores(self, base: int | None, index: "Index | None" = None) -> tuple[Scores, list[Scores]]:
        """The last run's scores: overall, and by op in the order of their names."""
        overall, ops = self.overall(base), self._scores(base, "op")
        overall.index = index.overall[-1] if index else 1
        for code, one in ops.items():
            one.op = op = self._texts["op"][code]
            one.index = index.by_op.get(op, 1) if index else 1
        return overall, sorted(ops.values(), key=lambda one: ((one.op or "").lower(), one.op))

    def index(self, first: int, last_whole: int) -> "Index":
        """The index of the runs from `first` on. The runs after `last_whole` are subsets of the suite."""
        ours, rivals = (rows[rows["run"] >= first] for rows in (self._ours, self._rivals))
        before = ours.groupby("case")[["run", *_KNOWN]].shift()
        steps = _like_pairs(ours.join(before.add_suffix(_OTHER)))
        spans = _spans(ours, steps, ["case"], last_whole, self._last)
        index = Index(_chain(spans, self._last)[first:].tolist())
        index.by_op = {self._texts["op"][op]: _chain(rows, self._last)[-1] for op, rows in spans.groupby("op")}
        index.steps = {run - first: mean for (run,), mean in self._means(steps, "run").items()}

        before = rivals.groupby(["case", "name"])[["run", "gain"]].shift()
        moves = rivals.assign(run_other=before["run"], gain=rivals["gain"] - before["gain"]).dropna(subset="gain")
        spans = _spans(rivals, moves, ["case", "name"], last_whole, self._last)
        means = self._means(rivals, "run", "name")
        for (run, rival), mean in means.items():
            index.rivals.setdefault(run - first, {})[self._texts["name"][rival]] = mean
        for rival, runs in rivals.groupby("name")["run"].unique().items():
            chained = _chain(spans[spans["name"] == rival], self._last)
            chained *= means[runs[-1], rival].speedup / chained[runs[-1]]
            for run in runs.tolist():
                index.rival_index.setdefault(run - first, {})[self._texts["name"][rival]] = chained[run]
        return index

    def improvements(self, base: int, most: int) -> list[CaseSpeedup]:
        """The largest gains over `base`, of the cases that a later run judged to have improved."""
        improved = self._ours.loc[self._ours["improved"] & (self._ours["run"] > base), "case"]
        steps = self._against(base)
        best = steps[steps["case"].isin(improved) & (steps["gain"] > 0)].nlargest(most, "gain")
        return self._cases(best)

    def _scores(self, base: int | None, by: str) -> dict[Any, Scores]:
        ours, rivals = (rows[rows["run"] == self._last] for rows in (self._ours, self._rivals))
        scores = {key: Scores(cases=cases) for key, cases in ours.groupby(by).size().items()}
        if base is not None:
            for (key,), mean in self._means(self._against(base), by).items():
                scores[key].against_base = mean
        for (key,), mean in self._means(rivals.sort_values("gain", kind="stable").drop_duplicates("case"), by).items():
            scores[key].fastest_rival = mean
        for (key, rival), mean in self._means(rivals, by, "name").items():
            scores[key].rivals[self._texts["name"][rival]] = mean
        return scores

    def _against(self, base: int) -> pd.DataFrame:
        """The `gain` of each case of the last run over its reading on the run `base`."""
        head, earlier = (self._ours[self._ours["run"] == run] for run in (self._last, base))
        return _like_pairs(head.merge(earlier[["case", *_KNOWN]], on="case", suffixes=("", _OTHER)))

    def _means(self, gains: pd.DataFrame, *by: str) -> dict[Any, Mean]:
        """The mean of each group, by the tuple of its keys. The largest groups come first."""
        if gains.empty:
            return {}
        groups = gains.groupby(list(by), as_index=False)["gain"].agg(["mean", "size", "idxmin", "idxmax"])
        groups = groups.sort_values("size", ascending=False, kind="stable")
        keys = zip(*(groups[name].tolist() for name in by), strict=True)
        worsts, bests = (self._cases(gains.loc[groups[end]]) for end in ("idxmin", "idxmax"))
        return {
            key: Mean(speedup=speedup, cases=size, worst=worst, best=best)
            for key, speedup, size, worst, best in zip(
                keys, _speedups(groups["mean"]), groups["size"].tolist(), worsts, bests, strict=True
            )
        }

    def _cases(self, gains: pd.DataFrame) -> list[CaseSpeedup]:
        return [
            CaseSpeedup(case=self._tables[run].cases.id[row], speedup=speedup)
            for run, row, speedup in zip(gains["run"], gains["row"], _speedups(gains["gain"]), strict=True)
        ]


@dataclass
class Index:
    """What is known of each run of a stretch, by its place in the stretch."""

    overall: list[float]
    by_op: dict[str, float] = field(default_factory=dict)
    """On the last run."""
    steps: dict[int, Mean] = field(default_factory=dict)
    rivals: dict[int, dict[str, Mean]] = field(default_factory=dict)
    rival_index: dict[int, dict[str, float]] = field(default_factory=dict)


def _frames(tables: Sequence[ReadingTable], metric: str | None, op: str | None) -> list[pd.DataFrame]:
    """Each run's readings that count. A case keeps its number through renames, and a higher logarithm is worse."""
    numbers: dict[str, int] = {}
    frames = []
    for run, table in reversed(list(enumerate(tables))):
        cases, described = table.cases, table.describe(metric)
        case = np.array([numbers.setdefault(id, len(numbers)) for id in cases.id], np.int64)
        renamed = cases.renamed_from != ""
        numbers |= zip(cases.renamed_from[renamed], case[renamed].tolist(), strict=True)
        values = table.rows.times if metric is None else table.column(metric)[:, None] * [1, np.nan]
        kept = table.rows.counts & (values > 0).any(axis=1)
        if op is not None:
            kept &= (cases.op == op)[table.rows.case]
        rows, sign = table.rows.take(kept), -1 if described and described.better == "higher" else 1
        if metric is not None and metric not in RATES:
            rows.timing[:], rows.l2_flush[:], rows.flops[:], rows.bytes[:] = "", "", np.nan, np.nan
        preferred, fallback = sign * np.log(values[kept]).T
        columns = {"run": run, "row": rows.case, "case": case[rows.case], "improved": cases.improved[rows.case]}
        columns |= {"preferred": preferred, "fallback": fallback, "flops": rows.flops, "bytes": rows.bytes}
        texts = {"op": cases.op[rows.case], "name": rows.name, "timing": rows.timing, "l2_flush": rows.l2_flush}
        frames.append(pd.DataFrame(columns | {name: pd.Series(text, dtype=object) for name, text in texts.items()}))
    return frames[::-1]


def _gain(pairs: pd.DataFrame) -> "pd.Series[float]":
    """On the preferred time where both sides have it, and never on one time against the other."""
    return (pairs["preferred_other"] - pairs["preferred"]).fillna(pairs["fallback_other"] - pairs["fallback"])


def _differs(pairs: pd.DataFrame, condition: str) -> "pd.Series[bool]":
    ours, other = pairs[condition], pairs[condition + _OTHER]
    return (ours != other) & (ours > 0) & (other > 0)


def _like_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs of one case's readings that were taken alike, with their `gain`. What a side lacks is no difference."""
    unlike = _differs(pairs, "timing") | _differs(pairs, "l2_flush")
    for work in ("flops", "bytes"):
        unlike |= (pairs[work] - pairs[work + _OTHER]).abs() > PARAMETERS.work_tolerance * pairs[work + _OTHER].abs()
    return pairs.assign(gain=_gain(pairs).where(~unlike)).dropna(subset="gain")


def _spans(rows: pd.DataFrame, steps: pd.DataFrame, series: list[str], last_whole: int, last: int) -> pd.DataFrame:
    """The steps, and one without a gain to the last run for each series that only subsets have left out since."""
    latest = rows[rows["run"] >= last_whole].drop_duplicates(series, keep="last")
    held = latest.assign(run_other=latest["run"], run=last, gain=0.0)
    return pd.concat([part[["op", "name", "run_other", "run", "gain"]] for part in (steps, held)])


def _chain(spans: pd.DataFrame, last: int) -> Floats:
    """The index on each run: `exp(cumsum(link))`, where a run's link is the mean gain of the cases that span it.

    A case spans the runs after one of its readings, up to its next. So it has no say before it comes or after it goes,
    and counts as unchanged on a run that it misses. Over the same cases, the index equals the direct geometric mean.
    """
    since, until = (spans[name].to_numpy(np.int64) for name in ("run_other", "run"))
    spanning = np.cumsum(np.bincount(since + 1, minlength=last + 2) - np.bincount(until + 1, minlength=last + 2))[:-1]
    gains = np.bincount(until, spans["gain"].to_numpy(), minlength=last + 1)
    return np.array(_speedups(np.cumsum(gains / np.maximum(spanning, 1))))


def _speedups(gains: "pd.Series[float] | Floats") -> list[float]:
    """A wild reading must not overflow into an infinity, which JSON cannot hold."""
    speedups: list[float] = np.exp(np.clip(np.asarray(gains), -200, 200)).tolist()
    return speedups
