"""Forms, read into the models that the API's routes take as JSON.

A template makes a form with the macros of `parts/forms.html`. Its route takes a `FormDep`, calls `read`, acts, and
returns `view.done(...)`. `form_middleware` does the rest: when the route refuses, the form's page comes back with what
was typed and the cause, and a form sent twice acts once.

A form that only asks, such as a filter, is made with the macro `query` and leads to its own page, whose route takes
ordinary query parameters. It comes back if the refusal names one of its fields, as `errors.about` makes it do.
"""

import hashlib
import re
import secrets
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Annotated, NoReturn, TypeVar

from fastapi import Depends, Request
from fastapi import Form as FormParameter
from pydantic import TypeAdapter, ValidationError

from nightbench_schemas.faults import cause_of
from nightbench_service.errors import InvalidError
from nightbench_web.form_schema import Field, Reader, Values, entry_names, field_of, joined

T = TypeVar("T")

ReturnAddress = Annotated[str, FormParameter(alias="next")]
"""The page to return to after a form."""
QUERY = "query"
"""The name of every form that only asks. They share the page's address, so they are refused together."""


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
    shown: set[str] = field(default_factory=set)
    """The faults that the page has shown so far."""

    @classmethod
    def of(cls, sent: Iterable[tuple[str, object]]) -> "Form":
        values: dict[str, list[str]] = {}
        for name, value in sent:
            if isinstance(value, str) and value.strip():
                values.setdefault(name, []).append(value.strip())
        return cls(values)

    @classmethod
    def of_query(cls, parameters: Iterable[tuple[str, str]], refusal: str) -> "Form":
        """A page's parameters, with the faults of those that the refusal names."""
        form = cls.of([*parameters, ("_form", QUERY)])
        named = (re.fullmatch(r"(?:query\.)?([a-z_]+): (.+)", part) for part in re.split(r"; (?=query\.)", refusal))
        form.faults = {found[1]: found[2] for found in named if found}
        return form

    @property
    def is_query(self) -> bool:
        return self.text("_form") == QUERY

    @property
    def unshown_faults(self) -> dict[str, str]:
        return {name: cause for name, cause in self.faults.items() if name not in self.shown}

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
                name = reader.name_at(fault["loc"]) or blame
                is_choice = name in shape.members and shape.members[name].choices
                blank = "one must be chosen" if is_choice else "it must be filled in"
                self.faults.setdefault(name, blank if fault["type"] == "missing" else cause_of(fault))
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
    request.state.form = form = Form.of((await request.form()).multi_items() if request.method == "POST" else ())
    return form


FormDep = Annotated[Form, Depends(read_form)]


class ShownForm:
    """A form on a page: with its first values, or with what was sent and why that was refused."""

    def __init__(self, name: str, values: Values, refused: Form | None) -> None:
        self.name, self.nonce = name, secrets.token_urlsafe(12)
        self._refused = refused if refused and refused.text("_form") == name else None
        self._values = self._refused.values if self._refused else values

    @property
    def is_refused(self) -> bool:
        return self._refused is not None

    def id(self, name: str) -> str:
        return "f" + hashlib.sha256(f"{self.name}\n{name}".encode(errors="replace")).hexdigest()[:10]

    def all(self, name: str) -> list[str]:
        return list(self._values.get(name, ()))

    def text(self, name: str) -> str:
        return self._values.get(name, [""])[-1]

    def fault(self, name: str) -> str | None:
        if self._refused is None or name not in self._refused.faults:
            return None
        self._refused.shown.add(name)
        return self._refused.faults[name]

    def other_faults(self) -> dict[str, str]:
        """Those that no field has asked for. They stand at the top of the form, so that none is lost."""
        if self._refused is None:
            return {}
        others = self._refused.unshown_faults
        self._refused.shown.update(others)
        return others

    def entries(self, name: str) -> list[str]:
        return entry_names(self._values, name)

    def new_entry(self, name: str) -> str:
        last = self.entries(name)[-1:]
        return joined(name, int(last[0].rpartition(".")[2]) + 1 if last else 0)
