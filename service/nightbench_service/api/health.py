"""Whether the service can answer."""

from fastapi import APIRouter
from sqlalchemy import select

from nightbench_service.api.dependencies import Anybody, ServiceDep

router = APIRouter(tags=["service"])


@router.get("/healthz")
def check_health(service: ServiceDep, _: Anybody) -> dict[str, str]:
    """200 once the database is migrated and can be reached."""
    with service.database.read() as connection:
        connection.execute(select(1))
    return {"status": "ok"}
