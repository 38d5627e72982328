"""Who may do what."""

from dataclasses import dataclass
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
    """Whoever makes a request: the holder of a token, or anybody."""

    name: str = "anonymous"
    role: Role | None = None
    project_id: int | None = None
    """The one project that the role holds in; None for all."""
    token_id: int | None = None
    """None for anybody, and for the admin token that is set in the environment."""

    @property
    def is_global(self) -> bool:
        return self.role is not None and self.project_id is None

    def may(self, permission: Permission, project_id: int | None) -> bool:
        """Whether the role grants this in that project or, for None, throughout the service."""
        return self.role is not None and self.project_id in (None, project_id) and permission in GRANTS[self.role]

    def sees(self, project_id: int, *, private: bool) -> bool:
        return not private or self.may("read", project_id)


ANONYMOUS = Principal()
ADMIN = Principal("admin", "admin")
