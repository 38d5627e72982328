"""The GitHub repositories that a project trusts."""

from sqlalchemy import Connection, delete, insert, or_, select, update

from nightbench_schemas.access import NewTrustedRepository, TrustedRepository
from nightbench_schemas.api import Page
from nightbench_service.auth.last_use import last_use
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import all_rows, first_row, one_row
from nightbench_service.db.tables import TrustedRepositoryRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import ConflictError, NotFoundError
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service


def list_repositories(service: Service, project: StoredProject, paging: Paging) -> Page[TrustedRepository]:
    query = select(TrustedRepositoryRow).where(TrustedRepositoryRow.project_id == project.id)
    with service.database.read() as connection:
        rows, following = paging.rows(connection, query, TrustedRepositoryRow.id)
    return Page(items=[_described(service, row) for row in rows], next=following)


def trust_repository(service: Service, project: StoredProject, by: str, new: NewTrustedRepository) -> TrustedRepository:
    """Trusting a name again changes its reporting workflow, and keeps it tied to the same repository unless told."""
    if service.config.public_url is None:
        raise ConflictError("set NIGHTBENCH_PUBLIC_URL first: a workflow's token must be made out to that address")
    values = new.model_dump(exclude={"repository_id"}) | {"project_id": project.id, "created_by": by}
    values |= {"created_at": now()}
    if new.repository_id is not None:
        values |= {"repository_id": new.repository_id, "owner_id": None}
    same = update(TrustedRepositoryRow).where(
        TrustedRepositoryRow.project_id == project.id, TrustedRepositoryRow.repository == new.repository
    )
    with service.database.write() as connection:
        row = first_row(connection, same.values(values).returning(TrustedRepositoryRow))
        row = row or one_row(connection, insert(TrustedRepositoryRow).values(values).returning(TrustedRepositoryRow))
    return _described(service, row)


def distrust_repository(service: Service, project: StoredProject, trust_id: int) -> TrustedRepository:
    this = delete(TrustedRepositoryRow).where(
        TrustedRepositoryRow.project_id == project.id, TrustedRepositoryRow.id == trust_id
    )
    with service.database.write() as connection:
        row = first_row(connection, this.returning(TrustedRepositoryRow))
    if row is None:
        raise NotFoundError(f"there is no trusted repository {trust_id} in this project")
    return _described(service, row)


def any_is_trusted(connection: Connection) -> bool:
    return connection.scalar(select(TrustedRepositoryRow.id).limit(1)) is not None


def trusts_in(service: Service, repository: str, repository_id: int, owner_id: int) -> list[TrustedRepositoryRow]:
    """Every project's trust in a repository that has shown its token.

    A name can pass to another repository, so the first call ties the trust to GitHub's numbers for the repository and
    its owner. From then on it follows a new name, but neither a namesake nor a new owner.
    """
    row, name = TrustedRepositoryRow, repository.lower()
    matches = (
        or_(row.repository_id == repository_id, row.repository_id.is_(None) & (row.repository == name)),
        or_(row.owner_id == owner_id, row.owner_id.is_(None) & (row.repository == name)),
    )
    with service.database.read() as connection:
        trusts = all_rows(connection, select(row).where(*matches))
    if all(trust.owner_id is not None and trust.repository == name for trust in trusts):
        return trusts
    tie = update(row).where(*matches).values(repository=name, repository_id=repository_id, owner_id=owner_id)
    with service.database.write() as connection:
        return all_rows(connection, tie.returning(row))


def _described(service: Service, row: TrustedRepositoryRow) -> TrustedRepository:
    return TrustedRepository.model_validate(row.as_dict() | {"last_used_at": last_use(service, row)})
