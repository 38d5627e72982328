"""Forms, read into the models that the API's routes take as JSON."""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Form, Request
from pydantic import TypeAdapter, ValidationError

from nightbench_service.errors import InvalidError, describe_faults

T = TypeVar("T")

ReturnAddress = Annotated[str, Form(alias="next")]
"""The page to return to after a form."""


async def _fields(request: Request) -> dict[str, Any]:
    form = await request.form()
    return {name: value for name, value in form.items() if value and name not in ("csrf", "next")}


FormFields = Annotated[dict[str, Any], Depends(_fields)]


def validate_form(model: TypeAdapter[T], fields: dict[str, Any]) -> T:
    try:
        return model.validate_python(fields)
    except ValidationError as error:
        raise InvalidError(describe_faults(error.errors())) from None
