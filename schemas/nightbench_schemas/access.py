"""Roles, and who holds them: tokens, people, and the workflows of trusted repositories."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field, StrictBool, ValidationInfo, field_validator

from nightbench_schemas.base import Model, Moment, Name, StrictModel
from nightbench_schemas.github import REPOSITORY
from nightbench_schemas.meta import MAX_NUMBER

Role = Literal["read", "pull_request", "upload", "runner", "triage", "admin"]
MemberKind = Literal["user", "email", "domain", "group", "team"]


class Token(Model):
    """What is known of a token. Its secret is shown once, when it is made, and only a hash is kept."""

    id: int
    name: str
    role: Role
    project: str | None
    """Null for a token that holds for every project."""
    created_at: Moment
    revoked_at: Moment | None = None
    expires_at: Moment | None = None
    last_used_at: Moment | None = None
    """It can be a minute behind."""
    pr: int | None = None
    """The one pull request that it uploads for."""
    owner: str | None = None
    """The person who made it for themselves. It acts under their name, and within their roles."""

    @property
    def works(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > datetime.now(UTC))


class NewToken(StrictModel):
    name: Name = Field(examples=["nightly-ci"])
    """Who or what holds it. Uploads and triage are recorded under this name."""
    role: Role
    """What its holder may do."""
    expires_at: Moment | None = None
    """When it stops working; by default, never."""
    pr: int | None = Field(None, ge=1, le=MAX_NUMBER)
    """Binds a `pull_request` token to this one pull request."""

    @field_validator("pr")
    @classmethod
    def _only_for_pull_requests(cls, pr: int | None, info: ValidationInfo) -> int | None:
        if pr is not None and info.data.get("role") not in (None, "pull_request"):
            raise ValueError("only a token with the role pull_request can be bound to a pull request")
        return pr


class IssuedToken(Token):
    secret: str
    """What the holder sends. It cannot be shown again."""


class Person(Model):
    """Somebody who has signed in, as their provider described them the last time."""

    name: str
    """What records call them, such as `@ada`. It is given at their first sign-in, and never changes."""
    full_name: str
    issuer: str
    subject: str
    """With `issuer`, what tells them from everybody else."""
    emails: list[str]
    """Only addresses that the provider has verified."""
    groups: list[str]
    teams: list[str]
    """GitHub's organisations, as `acme`, and its teams, as `acme/kernels`."""
    signed_in_at: Moment
    blocked_at: Moment | None = None


class PersonChange(StrictModel):
    blocked: StrictBool
    """Blocking ends their sessions, revokes their own tokens, and refuses their sign-ins."""


_DOMAIN = r"[^\s@.*/]+(\.[^\s@.*/]+)+"
_SPELLINGS: dict[MemberKind, tuple[str, str]] = {
    "user": (r"[a-z0-9._-]+", "a person's name, such as @ada"),
    "email": (rf"[^\s@]+@{_DOMAIN}", "an address, such as ada@example.com"),
    "domain": (_DOMAIN, "a domain, such as example.com"),
    "group": (r".+", "a group's name"),
    "team": (r"[a-z0-9_-]+(/[a-z0-9._-]+)?", "a GitHub organisation or a team's slug in it, such as acme/kernels"),
}


class NewMember(StrictModel):
    kind: MemberKind
    """What sort of name `name` is."""
    name: Name = Field(examples=["acme/kernels"])
    """A person's name, a verified address or its domain, a group of the OpenID provider, or a GitHub team."""
    role: Role
    """What those who match may do."""

    @field_validator("name")
    @classmethod
    def _as_compared(cls, name: str, info: ValidationInfo) -> str:
        """A group is spelt as its provider spells it. The others are compared in lower case."""
        if (kind := info.data.get("kind")) is None:
            return name
        pattern, wanted = _SPELLINGS[kind]
        name = name.strip() if kind == "group" else name.strip().lower().removeprefix("@")
        if not re.fullmatch(pattern, name):
            raise ValueError(f"it must be {wanted}")
        return f"@{name}" if kind == "user" else name


class Member(Model):
    """A role for one person, or for everybody with an address, in a domain, in a group or in a team."""

    id: int
    kind: MemberKind
    name: str
    role: Role
    project: str | None
    """Null for a role that holds in every project."""
    people: list[str]
    """Those who have signed in, and whom it covers."""
    created_by: str
    created_at: Moment


GitHubId = Annotated[int, Field(ge=1, le=2**53)]


class NewTrustedRepository(StrictModel):
    repository: Name = Field(examples=["acme/kernels"])
    """`owner/name`."""
    repository_id: GitHubId | None = None
    """GitHub's number for it. By default, that of the first workflow that calls under this name."""
    reporting_workflow: Name | None = Field(None, examples=["report.yml"])
    """The file of the one workflow that uploads for forks and Dependabot. It may write any pull request."""

    @field_validator("repository")
    @classmethod
    def _owner_and_name(cls, repository: str) -> str:
        if not re.fullmatch(REPOSITORY, repository.strip()):
            raise ValueError("it must be owner/name, such as acme/kernels")
        return repository.strip().lower()

    @field_validator("reporting_workflow")
    @classmethod
    def _file_name(cls, workflow: str | None) -> str | None:
        name = workflow and workflow.strip().removeprefix(".github/workflows/")
        if name is not None and not re.fullmatch(r"[^/@]+\.ya?ml", name):
            raise ValueError("it must be the name of a file in .github/workflows, such as report.yml")
        return name


class TrustedRepository(Model):
    """A GitHub repository whose workflows upload with their OIDC token."""

    id: int
    repository: str
    repository_id: int | None
    reporting_workflow: str | None
    created_by: str
    created_at: Moment
    last_used_at: Moment | None = None
