"""A SELECT that is compiled once and run on the driver's own cursor, for what most requests ask.

SQLAlchemy's `execute` takes about three times as long as SQLite takes to answer such a query. It still writes the SQL
and converts the values, but its events do not see these queries.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Generic, TypeVarTuple

from sqlalchemy import Connection, Dialect, Select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import TypeEngine

Ts = TypeVarTuple("Ts")
Converter = Callable[[Any], Any]


@dataclass
class _Compiled:
    statement: SQLCompiler
    to_database: dict[str, Converter]
    from_database: list[tuple[int, Converter]] | None = None
    """By the column's place. They depend on the types that the first answer names."""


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
        compiled = self._compiled.get(dialect.name) or self._compile(dialect)
        sql, parameters = _bound(compiled, values)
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

    def _compile(self, dialect: Dialect) -> _Compiled:
        statement = self._query.compile(dialect=dialect)
        converters: dict[str, Converter] = {
            name: convert
            for parameter, name in statement.bind_names.items()
            if (convert := parameter.type.dialect_impl(dialect).bind_processor(dialect))
        }
        compiled = self._compiled[dialect.name] = _Compiled(statement, converters)
        return compiled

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


def _bound(compiled: _Compiled, values: dict[str, object]) -> tuple[str, Sequence[Any] | dict[str, Any]]:
    statement, converters = compiled.statement, compiled.to_database
    if statement.post_compile_params or statement.literal_execute_params:
        state = statement.construct_expanded_state(values)
        sql, order, parameters = state.statement, state.positiontup, dict(state.parameters)
        converters = converters | dict(state.processors)
    else:
        sql, order, parameters = statement.string, statement.positiontup, dict(statement.construct_params(values))
    for name in converters.keys() & parameters.keys():
        parameters[name] = converters[name](parameters[name])
    return sql, parameters if order is None else [parameters[name] for name in order]


def _converted(row: Sequence[Any], converters: list[tuple[int, Converter]]) -> tuple[Any, ...]:
    values = list(row)
    for place, convert in converters:
        values[place] = convert(values[place])
    return tuple(values)
