"""Who may do what."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from nightbench_schemas.access import Role
from nightbench_schemas.meta import Meta
from nightbench_service.errors import ForbiddenError

Permission = Literal["read", "upload_pull_request", "upload", "work", "queue", "triage", "admin"]

GRANTS: dict[Role, frozenset[Permission]] = {
    "read": frozenset({"read"}),
    "pull_request": frozenset({"read", "upload_pull_request"}),
    "upload": frozenset({"read", "upload_pull_request", "upload", "queue"}),
    "runner": frozenset({"read", "upload_pull_request", "upload", "work"}),
    "triage": frozenset({"read", "triage", "queue"}),
    "admin": frozenset({"read", "upload_pull_request", "upload", "work", "queue", "triage", "admin"}),
}


@dataclass(frozen=True)
class Destination:
    """A pull request or, without one, a branch."""

    pr: int | None = None
    branch: str | None = None

    def __str__(self) -> str:
        return f"pull request {self.pr}" if self.pr else f"branch {self.branch!r}"


@dataclass(frozen=True)
class Principal:
    """Whoever makes a request: a person, the holder of a token, a workflow, or anybody."""

    name: str = "anonymous"
    """What records and assignees call them. A person's starts with `@`, is nobody else's, and never changes."""
    permissions: Mapping[int | None, frozenset[Permission]] = field(default_factory=dict)
    """What their roles grant, by project; under None, what they grant in all projects."""
    is_authenticated: bool = True
    """False for anybody. A person who has signed in is authenticated even without a role."""
    person_id: int | None = None
    """Set for a person who has signed in, and for a token that a person made for themselves."""
    token_id: int | None = None
    """Set for a stored token, which the admin token of the settings is not."""
    project_id: int | None = None
    """The one project that a token holds in; None for a token of all projects, and for other callers."""
    destination: Destination | None = None
    """The only place that their uploads may go."""
    limits: str = ""
    """Why they may do no more, where their role alone does not explain it."""

    @property
    def is_global(self) -> bool:
        return self.may("read", None)

    @property
    def is_person(self) -> bool:
        """Whether they have signed in at a provider, rather than with a token."""
        return self.person_id is not None and self.token_id is None

    def permissions_in(self, project_id: int | None) -> frozenset[Permission]:
        """What they may do in that project or, for None, throughout the service."""
        return self.permissions.get(None, frozenset()) | self.permissions.get(project_id, frozenset())

    def may(self, permission: Permission, project_id: int | None) -> bool:
        return permission in self.permissions_in(project_id)

    def sees(self, project_id: int, *, private: bool) -> bool:
        return not private or self.may("read", project_id)

    def placed(self, meta: Meta) -> Meta:
        """An upload's fields, at their destination if they have one. It may name that place or none, and no other."""
        if self.destination is None:
            return meta
        named = Destination(pr=meta.pr) if meta.pr else Destination(branch=meta.branch)
        if named not in (self.destination, Destination()):
            raise ForbiddenError(f"{self._subject} uploads only for {self.destination}, and this run is of {named}")
        return meta.model_copy(update={"pr": self.destination.pr, "branch": self.destination.branch or meta.branch})

    def refusal(self, cause: str) -> ForbiddenError:
        """`cause` goes on from their name, as "lacks the permission" does."""
        return ForbiddenError(f"{self._subject} {cause}" + (f"; {self.limits}" if self.limits else ""))

    @property
    def _subject(self) -> str:
        return f"the token {self.name!r}" if self.token_id and not self.person_id else self.name


ANONYMOUS = Principal(is_authenticated=False)
ADMIN = Principal("admin", {None: GRANTS["admin"]})
