"""The branches of GitHub's merge queue. Each holds one pull request on top of those ahead of it, and is gone soon."""

import re
from typing import NamedTuple

QUEUE_PREFIX = "gh-readonly-queue/"


class QueueEntry(NamedTuple):
    pr: int
    base_branch: str


def queue_entry(branch: str | None) -> QueueEntry | None:
    """What a branch such as `gh-readonly-queue/main/pr-7-1a2b3c` is about; None for any other."""
    match = re.fullmatch(rf"{QUEUE_PREFIX}(.+)/pr-([1-9][0-9]{{0,8}})(?:-[0-9a-f]+)?", branch or "")
    return QueueEntry(int(match[2]), match[1]) if match else None
