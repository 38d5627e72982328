"""What one message says, whichever way it travels. It waits in the outbox in this form."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from nightbench_publish.highlights import standing
from nightbench_schemas.api import TrackedFinding
from nightbench_schemas.base import Model
from nightbench_schemas.notifications import Event
from nightbench_schemas.units import plural, short_hash

# Slack cuts a message at 40,000 characters, and nobody reads that far.
_MOST_ITEMS = 20
_ENDINGS = {
    "recovered": "It has recovered.",
    "accepted": "It was accepted.",
    "removed": "What it was about is no longer run.",
    "settled": "The new levels are now the baseline.",
}


class Item(Model):
    event: Event
    title: str
    details: list[str] = []
    url: str | None = None


class Notice(Model):
    format_version: Literal[1] = 1
    project: str
    summary: str
    items: list[Item] = []
    more: int = 0
    """How many items were left out."""


class DeliveryError(Exception):
    """A message was not delivered. The text never holds the address."""

    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


def item_about(event: Event, finding: TrackedFinding, details: Sequence[str] | None = None) -> Item:
    if details is None and event == "closed":
        details = [_ENDINGS.get(finding.state, "")]
    elif details is None:
        facts = standing(finding.model_copy(update={"gating": False, "runs": 1}))
        details = [
            f"{facts[0].upper()}{facts[1:].replace('_', ' ')}.",
            *(line for line in finding.evidence[:1] if line not in finding.title),
        ]
        details += [
            f"First suspect: {short_hash(each.sha, long=True)} {each.subject}" for each in finding.suspect_details[:1]
        ]
    # Without NIGHTBENCH_PUBLIC_URL there is only a path, which leads nowhere from a mailbox.
    url = finding.url if finding.url.startswith(("http://", "https://")) else None
    return Item(event=event, title=finding.title, details=[detail for detail in details if detail], url=url)


def notice_of(project: str, testbed: str, branch: str, items: Sequence[Item]) -> Notice:
    (first, count), *others = Counter(item.event for item in items).items()
    counts = [f"{plural(count, 'finding')} {first}", *(f"{count:,} {event}" for event, count in others)]
    summary = f"{', '.join(counts)} on {testbed}, {branch}"
    shown = list(items[:_MOST_ITEMS])
    return Notice(project=project, summary=summary, items=shown, more=len(items) - len(shown))
