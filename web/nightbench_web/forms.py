"""Forms, read into the models that the API's routes take as JSON.

A template makes a form with the macros of `parts/forms.html`. Its route takes a `FormDep`, calls `read`, acts, and
returns `view.done(...)`. `form_middleware` does the rest: when the route raises an `InvalidError` or a
`ConflictError`, the form's page comes back with what was typed and the cause, and a form sent twice acts once.
"""

import hashlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated, Any, NoReturn, TypeVar

from fastapi import Depends, Request
from fastapi import Form as FormParameter
from pydantic import TypeAdapter, ValidationError

from nightbench_schemas.faults import cause_of
from nightbench_service.errors import InvalidError, describe_faults
from nightbench_web.form_schema import Field, Reader, Values, entry_names, field_of, joined

T = TypeVar("T")

ReturnAddress = Annotated[str, FormParameter(alias="next")]
"""The page to return to after a form."""


@dataclass
class Form:
    """A form that was sent. Its values are trimmed, and those that are then blank are absent."""

    values: Values
    faults: dict[str, str] = field(default_factory=dict)
    """Why it was refused, by field. The empty name is the form as a whole."""
    blamed: str = ""
    """The field that a cause is shown beside if it names none."""
    fields: Collection[str] = ()
    """Those of the model that it was read as."""

    def text(self, name: str) -> str:
        return self.values.get(name, [""])[-1]

    def read(self, model: type[T], *, blame: str = "", shape: Field | None = None) -> T:
        """The form as that model, or as the part of it that `shape` is; else a refusal.

        A cause that names no field, now or when the route acts, is shown beside the field `blame`.
        """
        shape = shape or field_of(model)  # type: ignore[arg-type]
        self.blamed, self.fields = blame, shape.members.keys()
        reader = Reader(self.values)
        data = reader.read(shape) or {}
        self.faults = reader.faults
        try:
            value = TypeAdapter(model).validate_python(data)
        except ValidationError as error:
            for fault in error.errors():
                cause = "it must be filled in" if fault["type"] == "missing" else cause_of(fault)
                self.faults.setdefault(reader.name_at(fault["loc"]) or blame, cause)
        if self.faults:
            self._refuse()
        return value

    def faults_of(self, refusal: str) -> dict[str, str]:
        """A route's refusal, by field. The service words one that is about a field as `name: cause`."""
        name, _, cause = refusal.partition(": ")
        return {name: cause} if name in self.fields else {self.blamed: refusal}

    def refuse(self, name: str, cause: str) -> NoReturn:
        self.faults[name] = cause
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise InvalidError("; ".join(f"{name or 'input'}: {cause}" for name, cause in self.faults.items()))


async def read_form(request: Request) -> Form:
    values: dict[str, list[str]] = {}
    for name, value in (await request.form()).multi_items() if request.method == "POST" else ():
        if isinstance(value, str) and value.strip():
            values.setdefault(name, []).append(value.strip())
    request.state.form = form = Form(values)
    return form


FormDep = Annotated[Form, Depends(read_form)]


class ShownForm:
    """A form on a page: with its first values, or with what was sent and why that was refused."""

    def __init__(self, name: str, values: Values, refused: Form | None) -> None:
        self.name, self.nonce = name, secrets.token_urlsafe(12)
        refused = refused if refused and refused.text("_form") == name else None
        self.is_refused = refused is not None
        self._values = refused.values if refused else values
        self._faults = refused.faults if refused else {}
        self.unshown_faults = dict(self._faults)
        """Those that no field has asked for. They stand at the top of the form, so that none is lost."""

    def id(self, name: str) -> str:
        return "f" + hashlib.sha256(f"{self.name}\n{name}".encode(errors="replace")).hexdigest()[:10]

    def all(self, name: str) -> list[str]:
        return list(self._values.get(name, ()))

    def text(self, name: str) -> str:
        return self._values.get(name, [""])[-1]

    def fault(self, name: str) -> str | None:
        self.unshown_faults.pop(name, None)
        return self._faults.get(name)

    def entries(self, name: str) -> list[str]:
        return entry_names(self._values, name)

    def new_entry(self, name: str) -> str:
        last = self.entries(name)[-1:]
        return joined(name, int(last[0].rpartition(".")[2]) + 1 if last else 0)


async def _fields(form: FormDep) -> dict[str, Any]:
    return {name: form.text(name) for name in form.values if name not in ("csrf", "next") and name[:1] != "_"}


FormFields = Annotated[dict[str, Any], Depends(_fields)]
"""For `validate_form`, which refuses with an error page. A new form uses `FormDep`."""


def validate_form(model: TypeAdapter[T], fields: dict[str, Any]) -> T:
    try:
        return model.validate_python(fields)
    except ValidationError as error:
        raise InvalidError(describe_faults(error.errors())) from None
