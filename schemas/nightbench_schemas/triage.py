"""What people decide about findings, cases and runs."""

from typing import Annotated, Literal

from pydantic import Field

from nightbench_schemas.base import Model, Moment, Name, StrictModel, Text, WebUrl

TriageAction = Literal["acknowledge", "accept", "mute", "link", "alias", "invalidate", "break"]


class Noted(StrictModel):
    note: Text = ""


class Acknowledge(Noted):
    """Somebody is looking at it."""

    action: Literal["acknowledge"]


class Accept(Noted):
    """The change is the new level: the finding closes and stops failing gates."""

    action: Literal["accept"]


class Mute(Noted):
    """No notifications until a date."""

    action: Literal["mute"]
    until: Moment


class Link(Noted):
    """The issue that tracks it."""

    action: Literal["link"]
    url: WebUrl


FindingDecision = Annotated[Acknowledge | Accept | Mute | Link, Field(discriminator="action")]


class RunDecision(Noted):
    action: Literal["invalidate", "break"]
    """`invalidate` takes the run out of history; `break` restarts history at it."""


class Alias(Noted):
    """A renamed case, whose history goes on under the new id."""

    old: Text = Field(min_length=1)
    new: Text = Field(min_length=1)
    testbed: Name | None = None
    """Every testbed, if absent."""


class Assign(StrictModel):
    assignee: Name | None = Field(None, examples=["@ada"])
    """A person, or the name of a token, that may triage the project; null for nobody."""


class Triage(Model):
    """One recorded decision."""

    id: int
    action: TriageAction
    by: str
    """The name of the token that made it."""
    at: Moment
    note: str = ""
    testbed: str | None = None
    kind: str | None = None
    """The kind of the finding."""
    first_bad: str | None = None
    cases: list[str] = []
    """For an alias: the old id, then the new."""
    run_id: int | None = None
    until: Moment | None = None
    url: str | None = None
    undone_by: str | None = None
    undone_at: Moment | None = None
