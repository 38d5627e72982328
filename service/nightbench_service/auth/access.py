"""Who may do what."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from nightbench_schemas.access import Role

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
class Principal:
    """Whoever makes a request: a person, the holder of a token, or anybody."""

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

    @property
    def is_global(self) -> bool:
        return self.may("read", None)

    def permissions_in(self, project_id: int | None) -> frozenset[Permission]:
        """What they may do in that project or, for None, throughout the service."""
        return self.permissions.get(None, frozenset()) | self.permissions.get(project_id, frozenset())

    def may(self, permission: Permission, project_id: int | None) -> bool:
        return permission in self.permissions_in(project_id)

    def sees(self, project_id: int, *, private: bool) -> bool:
        return not private or self.may("read", project_id)


ANONYMOUS = Principal(is_authenticated=False)
ADMIN = Principal("admin", {None: GRANTS["admin"]})
