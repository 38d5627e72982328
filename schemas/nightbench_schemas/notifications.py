"""Where a project's findings are announced."""

import re
from typing import Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from nightbench_schemas.base import Model, Moment, Name, StrictModel

Event = Literal["opened", "confirmed", "investigated", "closed"]
"""`investigated` is the end of an investigation, where that is not also the finding's confirmation."""
AddressKind = Literal["webhook", "email"]

_MAILBOX = re.compile(r"[\w%'+/=-]+(\.[\w%'+/=-]+)*@[\w-]+(\.[\w-]+)*", re.ASCII)


class NewAddress(StrictModel):
    kind: AddressKind
    """How messages are delivered."""
    address: str = Field(max_length=2000, examples=["kernel-team@example.com"])
    """A Slack-compatible webhook's URL, or one mailbox."""
    events: list[Event] = Field(list(get_args(Event)), min_length=1)
    """The moments of a finding's life that are announced."""
    branch: Name | None = None
    """The default branch, if absent."""

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if self.kind == "email" and not _MAILBOX.fullmatch(self.address):
            raise ValueError("the address must be one mailbox, as in name@example.com")
        if self.kind == "webhook" and not _is_web_url(self.address):
            raise ValueError("the address must be an http or https URL")
        return self


class Address(Model):
    """Whoever knows a webhook's URL can post to it, so only admins see this."""

    id: int
    kind: AddressKind
    address: str
    events: list[Event]
    branch: str | None = None
    created_by: str
    created_at: Moment
    delivered_at: Moment | None = None
    """When a message last reached it."""
    error: str | None = None
    """Why the latest attempt failed; null if it did not."""


def _is_web_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return bool(re.fullmatch(r"https?://[!-~]+", text) and url.hostname and url.port != 0)
    except ValueError:
        return False
