"""A SELECT that is compiled once and run on the driver's own cursor, for what most requests ask.

SQLAlchemy's `execute` takes about three times as long as SQLite takes to answer such a query. It still writes the SQL
and converts the values, but its events do not see these queries.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any, Generic, TypeVarTuple

from sqlalchemy import Connection, Dialect, Select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import ExpandedState
from sqlalchemy.types import TypeEngine

Ts = TypeVarTuple("Ts")
Converter = Callable[[Any], Any]
_SHAPES = 32
"""For how many lengths of its lists a query keeps its SQL."""


class _Compiled:
    """A query for one kind of database."""

    def __init__(self, query: Select[*tuple[Any, ...]], dialect: Dialect) -> None:
        self._statement = query.compile(dialect=dialect)
        names = self._statement.bind_names
        self._lists = list({name: None for parameter, name in names.items() if parameter.expanding})
        self._to_database: dict[str, Converter] = {
            name: convert
            for parameter, name in names.items()
            if (convert := parameter.type.dialect_impl(dialect).bind_processor(dialect))
        }
        self._expanded = lru_cache(_SHAPES)(self._expand)
        self.from_database: list[tuple[int, Converter]] | None = None
        """By the column's place. They depend on the types that the first answer names."""

    def bind(self, values: dict[str, object]) -> tuple[str, Sequence[Any] | Mapping[str, Any]]:
        """The SQL and its parameters, as the driver takes them."""
        parameters = self._statement.construct_params(values)
        for name, convert in self._to_database.items():
            value = parameters[name]
            parameters[name] = list(map(convert, value)) if name in self._lists else convert(value)
        expanded = self._expanded(*[len(parameters[name]) for name in self._lists])
        for name in self._lists:
            parameters.update(zip(expanded.parameter_expansion[name], parameters.pop(name), strict=True))
        order = expanded.positiontup
        return expanded.statement, parameters if order is None else [parameters[name] for name in order]

    def _expand(self, *lengths: int) -> ExpandedState:
        """With a placeholder for each item of lists of these lengths."""
        blanks: dict[str, object] = dict.fromkeys(self._statement.bind_names.values())
        blanks |= {name: [None] * length for name, length in zip(self._lists, lengths, strict=True)}
        return self._statement.construct_expanded_state(blanks)


class PreparedSelect(Generic[*Ts]):
    """`query` has a `bindparam` for each value. One in an `in_` takes a list."""

    def __init__(self, query: Select[*Ts]) -> None:
        self._query = query
        self._compiled: dict[str, _Compiled] = {}

    def all(self, connection: Connection, /, **values: object) -> list[tuple[*Ts]]:
        return self.run(connection, values)[1]

    def first(self, connection: Connection, /, **values: object) -> tuple[*Ts] | None:
        return next(iter(self.all(connection, **values)), None)

    def run(self, connection: Connection, values: dict[str, object]) -> tuple[list[str], list[Any]]:
        """The columns' names, and the rows."""
        dialect = connection.dialect
        if (compiled := self._compiled.get(dialect.name)) is None:
            compiled = self._compiled[dialect.name] = _Compiled(self._query, dialect)
        sql, parameters = compiled.bind(values)
        driver_error = dialect.loaded_dbapi.Error
        try:
            with closing(connection.connection.cursor()) as cursor:
                cursor.execute(sql, parameters)
                rows, columns = list(cursor.fetchall()), cursor.description
        except driver_error as error:
            raise DBAPIError.instance(sql, None, error, driver_error, hide_parameters=True, dialect=dialect) from error
        if compiled.from_database is None:
            compiled.from_database = self._converters(dialect, columns)
        if compiled.from_database:
            rows = [_converted(row, compiled.from_database) for row in rows]
        return [column[0] for column in columns], rows

    def _converters(self, dialect: Dialect, columns: Sequence[Any]) -> list[tuple[int, Converter]]:
        selected = self._query.selected_columns
        # `load_only` leaves out some of a table's columns, and those that remain go by their names.
        keys = range(len(columns)) if len(columns) == len(selected) else [column[0] for column in columns]
        types: list[TypeEngine[Any]] = [selected[key].type for key in keys]
        return [
            (place, convert)
            for place, (kind, column) in enumerate(zip(types, columns, strict=True))
            if (convert := kind.dialect_impl(dialect).result_processor(dialect, column[1]))
        ]


def _converted(row: Sequence[Any], converters: list[tuple[int, Converter]]) -> tuple[Any, ...]:
    values = list(row)
    for place, convert in converters:
        values[place] = convert(values[place])
    return tuple(values)
