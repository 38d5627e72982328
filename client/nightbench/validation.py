"""Turns Pydantic's validation errors into messages for users."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.faults import cause_of

ModelT = TypeVar("ModelT", bound=BaseModel)


def validated(model: type[ModelT], data: object, source: str) -> ModelT:
    """`data` as a `model`, or an error that names `source` and each field at fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, each['loc']))}: {cause_of(each)}".removeprefix(": ") for each in error.errors()]
        raise NightbenchError(f"{source}: {'; '.join(faults)}") from error
