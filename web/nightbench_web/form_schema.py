"""A model as the fields of a form: what each field holds, and the way between stored values and a form's text.

A nested field is named by its path, as `verdicts.min_change`. The entries of a list or a mapping are numbered, as
`verdicts.rules.0.pattern`, so that users' text is never part of a field's name.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter

Values = Mapping[str, Sequence[str]]
"""The text of a form's fields, by name."""
Location = tuple[str | int, ...]
"""A place in a model, as Pydantic names it in an error."""
Kind = Literal["string", "integer", "number", "boolean", "object", "array", "mapping"]

KEY, VALUE, REMOVE = "_key", "_value", "_remove"
"""An entry's own fields: its key in a mapping, its value if that is no object, and the box that removes it."""


@dataclass(frozen=True)
class Field:
    kind: Kind
    description: str = ""
    default: Any = None
    choices: tuple[str, ...] = ()
    example: str = ""
    members: Mapping[str, "Field"] = field(default_factory=dict)
    """Those of an object, the required ones first."""
    item: "Field | None" = None
    """What an array or a mapping holds."""

    @property
    def has_entries(self) -> bool:
        """Whether it is filled in entry by entry. A list of plain values is one field, with a value on each line."""
        return self.item is not None and (self.kind == "mapping" or self.item.kind == "object")


@cache
def field_of(model: Any) -> Field:
    schema = TypeAdapter(model).json_schema()
    return _field(schema, schema.get("$defs", {}))


def _field(schema: dict[str, Any], definitions: dict[str, Any]) -> Field:
    if "$ref" in schema:
        # A class's own docstring is for programmers.
        schema = definitions[schema["$ref"].rpartition("/")[2]] | {"description": ""} | schema
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        options = [option for option in options if option.get("type") != "null"]
        if len(options) > 1 and "$ref" in options[0]:
            members = {name: one for option in options for name, one in _field(option, definitions).members.items()}
            return Field("object", members=members)
        return _field(options[0] | {k: v for k, v in schema.items() if not k.endswith("Of")}, definitions)
    inner = schema.get("items") or next(iter(schema.get("patternProperties", {}).values()), None)
    inner = inner or schema.get("additionalProperties")
    item = _field(inner, definitions) if isinstance(inner, dict) else None
    kind, properties = schema.get("type", "string"), schema.get("properties", {})
    return Field(
        kind="mapping" if kind == "object" and item else kind,
        description=schema.get("description", ""),
        default=schema.get("default"),
        choices=tuple(schema.get("enum", ())),
        example=str(schema.get("examples", [""])[0]),
        members={name: _field(properties[name], definitions) for name in (*schema.get("required", ()), *properties)},
        item=item,
    )


def joined(*names: str | int) -> str:
    return ".".join(str(name) for name in names if name != "")


def entry_names(values: Values, name: str) -> list[str]:
    """The names of the entries that a list or a mapping has in a form, in their order."""
    found = (re.match(rf"{re.escape(name)}\.(\d{{1,6}})\.", other, re.ASCII) for other in values)
    return [joined(name, number) for number in sorted({int(match[1]) for match in found if match})]


def as_values(shape: Field, data: Any, name: str = "") -> dict[str, list[str]]:
    """What a form's fields hold when they show `data`, which is JSON."""
    if data is None:
        return {}
    values: dict[str, list[str]] = {}
    if shape.kind == "object":
        for key, member in shape.members.items():
            values |= as_values(member, data.get(key), joined(name, key))
    elif shape.item and shape.has_entries:
        for number, one in enumerate(data):
            entry = joined(name, number)
            if shape.kind == "mapping":
                values[joined(entry, KEY)] = [one]
            values |= as_values(
                shape.item, data[one] if shape.kind == "mapping" else one, _value_name(shape.item, entry)
            )
    else:
        values[name] = [as_text(one) for one in (data if shape.kind == "array" else [data])]
    return values


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


class Reader:
    """Reads a form's text as the input of a model. A blank field is left out, so that its default holds."""

    def __init__(self, values: Values) -> None:
        self._values = values
        self._names: dict[Location, str] = {}
        self.faults: dict[str, str] = {}
        """What no model could notice, by field."""

    def read(self, shape: Field, name: str = "", location: Location = ()) -> Any:
        self._names[location] = name
        if shape.kind == "object":
            read = {key: self.read(one, joined(name, key), (*location, key)) for key, one in shape.members.items()}
            return {key: value for key, value in read.items() if value is not None} or None
        if shape.item and shape.has_entries:
            entries = self._entries(shape.item, name, location, keyed=shape.kind == "mapping")
            return (entries if shape.kind == "mapping" else list(entries.values())) or None
        texts = self._values.get(name, ())
        if shape.item:
            lines = [line.strip() for text in texts for line in text.split("\n")]
            # Boxes that are all unticked mean none, and not the default.
            return [_typed(shape.item, line) for line in lines if line] or ([] if shape.item.choices else None)
        return _typed(shape, texts[-1]) if texts else None

    def name_at(self, location: Location) -> str:
        """The field nearest to a place in the model; empty for the model as a whole."""
        # In a union, a location starts with the name of the alternative.
        places = (location[start:end] for start in (0, 1) for end in range(len(location), start, -1))
        return next((self._names[place] for place in places if place in self._names), "")

    def _entries(self, item: Field, name: str, location: Location, *, keyed: bool) -> dict[str | int, Any]:
        entries: dict[str | int, Any] = {}
        for entry in entry_names(self._values, name):
            if joined(entry, REMOVE) in self._values:
                continue
            key_name = joined(entry, KEY)
            key: str | int = self._values.get(key_name, [""])[-1] if keyed else len(entries)
            if key == "" or key in entries:
                self.faults[key_name] = "another entry has this name" if key else "it must be filled in"
                continue
            value = self.read(item, _value_name(item, entry), (*location, key))
            entries[key] = {} if value is None and item.kind == "object" else value
            self._names[*location, key, "[key]"] = key_name
        return entries


def _value_name(item: Field, entry: str) -> str:
    return entry if item.kind == "object" else joined(entry, VALUE)


def _typed(shape: Field, text: str) -> Any:
    """Text that is not of the field's type stays text, for the model to refuse."""
    if shape.kind == "boolean":
        return {"true": True, "false": False}.get(text, text)
    if shape.kind in ("integer", "number"):
        with suppress(ValueError):
            return int(text) if shape.kind == "integer" else float(text)
    return text
