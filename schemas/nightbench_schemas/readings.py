"""A run's benchmark readings, one at a time."""

from nightbench_schemas.base import Model, Scalar


class Reading(Model):
    """One metric of one implementation of one case."""

    case: str
    op: str
    """The declared op, or else the case's id without its parameters."""
    params: dict[str, Scalar] = {}
    rival: str | None = None
    """Null for the subject."""
    metric: str | None = None
    """Null for time."""
    unit: str
    value: float
