"""Judging a list of snapshots, with the decisions that `diff` has no way to take."""

from nightbench_verdicts.fold import DEFAULT_SETTINGS, NO_DECISIONS, fold_line
from nightbench_verdicts.listed import ListedHistory


def judge_all(snapshots, settings=DEFAULT_SETTINGS, decisions=NO_DECISIONS):
    """The report of the last snapshot, as the next run of the history that those before it form."""
    history = ListedHistory(snapshots)
    return fold_line([*history.line(), history.last], history.lookup, settings, decisions).report()
