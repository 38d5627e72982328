"""How a project is tied to GitHub."""

from pydantic import Field

from nightbench_schemas.base import Model, Name, StrictModel

REPOSITORY = r"^[A-Za-z0-9_-]+/[A-Za-z0-9_.-]*[A-Za-z0-9_-][A-Za-z0-9_.-]*$"


class GitHubSettings(StrictModel):
    repository: str | None = Field(None, max_length=200, pattern=REPOSITORY)
    """`owner/name`. Without it, the service leaves GitHub alone."""
    label: Name = "nightbench"
    """The label that has a pull request run."""
    testbeds: list[Name] = Field([], max_length=100)
    """The status is pending until these have reported. Those with a job are awaited without being named."""
    comment: bool = True
    status: bool = True
    details: bool | None = None
    """Whether the comment and status hold results, or only the verdict and a link. By default, unless private."""


class WebhookReceipt(Model):
    queued: int
    """How many projects will act on the event."""
