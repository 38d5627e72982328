"""What people decide about findings, cases and runs."""

from typing import Annotated, Literal

from pydantic import Field

from nightbench_schemas.base import Model, Moment, Name, StrictModel, Text, WebUrl

TriageAction = Literal["acknowledge", "accept", "mute", "link", "alias", "invalidate", "break"]


class Noted(StrictModel):
    note: Text = ""
    """Why, for the record."""


class Acknowledge(Noted):
    """Somebody is looking at it."""

    action: Literal["acknowledge"]
    """Names the decision."""


class Accept(Noted):
    """The change is the new level: the finding closes and stops failing gates."""

    action: Literal["accept"]
    """Names the decision."""


class Mute(Noted):
    """No notifications until a date."""

    action: Literal["mute"]
    """Names the decision."""
    until: Moment
    """When notifications start again. It must lie ahead."""


class Link(Noted):
    """The issue that tracks it."""

    action: Literal["link"]
    """Names the decision."""
    url: WebUrl
    """The issue's address."""


FindingDecision = Annotated[Acknowledge | Accept | Mute | Link, Field(discriminator="action")]


class RunDecision(Noted):
    action: Literal["invalidate", "break"]
    """`invalidate` takes the run out of history; `break` restarts history at it."""


class Alias(Noted):
    """A renamed case, whose history goes on under the new id."""

    old: Text = Field(min_length=1)
    """The id that the case had."""
    new: Text = Field(min_length=1)
    """The id that it has now."""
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
