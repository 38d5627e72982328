"""Refusals, each with the HTTP status that it is answered with."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.faults import cause_of


class ServiceError(NightbenchError):
    status = 400


class UnauthorizedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404


class ConflictError(ServiceError):
    status = 409


class InvalidError(ServiceError):
    status = 422


class DamagedError(ServiceError):
    status = 500


class ReplayError(ServiceError):
    """A stored run cannot be judged, so what rests on it cannot be brought up to date."""

    status = 500


class UnavailableError(ServiceError):
    status = 503


class ThrottledError(ServiceError):
    status = 429

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@contextmanager
def about(parameter: str) -> Iterator[None]:
    """Words a refusal as `parameter: cause`, so that a form shows it beside that field."""
    try:
        yield
    except (InvalidError, NotFoundError) as error:
        raise type(error)(f"{parameter}: {error}") from None


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line. The values are left out, because they may be secrets."""
    lines = (f"{'.'.join(map(str, fault['loc'])) or 'input'}: {cause_of(fault)}" for fault in faults[:10])
    # A parameter that several dependencies read is refused by each of them.
    return "; ".join(dict.fromkeys(lines))
