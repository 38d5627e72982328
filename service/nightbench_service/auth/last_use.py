"""The last use of tokens and of trusted repositories."""

from datetime import datetime

from sqlalchemy import or_, update

from nightbench_service.db.tables import TokenRow, TrustedRepositoryRow
from nightbench_service.service import Service

Used = TokenRow | TrustedRepositoryRow
_TABLES: dict[str, type[Used]] = {
    TokenRow.__tablename__: TokenRow,
    TrustedRepositoryRow.__tablename__: TrustedRepositoryRow,
}


def note_use(service: Service, row: Used) -> None:
    service.recent_uses.note((row.__tablename__, row.id))


def last_use(service: Service, row: Used) -> datetime | None:
    """What is stored, or what this process has seen since."""
    unstored = service.recent_uses.unstored().get((row.__tablename__, row.id))
    return max(filter(None, (row.last_used_at, unstored)), default=None)


def store_uses(service: Service) -> None:
    if not (uses := service.recent_uses.unstored()):
        return
    with service.database.write() as connection:
        # In one order, so that two processes cannot deadlock.
        for (name, row_id), at in sorted(uses.items()):
            table = _TABLES[name]
            earlier = or_(table.last_used_at.is_(None), table.last_used_at < at)
            connection.execute(update(table).where(table.id == row_id, earlier).values(last_used_at=at))
    service.recent_uses.forget(uses)
