"""The counters that give out ids. Ids stand in links and in triage, so a restored database never repeats one."""

from sqlalchemy import Connection, Table, func, select, text


def last_id(connection: Connection, table: Table) -> int | None:
    """The highest id that the table has given out; None if it has no counter, or has not used it."""
    key = table.autoincrement_column
    if key is None:
        return None
    if connection.dialect.name == "sqlite":
        counted = connection.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
    else:
        sequence = func.pg_get_serial_sequence(table.name, key.name)
        counted = connection.scalar(select(func.pg_sequence_last_value(sequence)))
    return max(counted or 0, connection.scalar(select(func.max(key))) or 0) or None


def continue_after(connection: Connection, table: Table, last: int) -> None:
    key = table.autoincrement_column
    if key is None:
        return
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.setval(func.pg_get_serial_sequence(table.name, key.name), last)))
        return
    # SQLite reads this only for a table that is declared AUTOINCREMENT.
    values = {"name": table.name, "last": last}
    connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
    connection.execute(text("INSERT INTO sqlite_sequence (name, seq) VALUES (:name, :last)"), values)
