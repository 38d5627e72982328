from datetime import timedelta, timezone

import pytest
from sqlalchemy import bindparam, column, select, table
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import load_only

from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.rows import PreparedQuery, all_rows
from nightbench_service.db.tables import RunRow, UploadRow
from tests.support.nights import FIRST_NIGHT, night

# The same moment as the second night, which a database compares rightly only once it is in UTC.
SECOND = (FIRST_NIGHT + timedelta(days=2)).astimezone(timezone(timedelta(hours=9)))
QUERIES = [
    (select(RunRow.date, RunRow.summary, RunRow.stale, RunRow.note).where(RunRow.date >= bindparam("at")), SECOND),
    (select(RunRow.id).where(RunRow.date.in_(bindparam("at")), RunRow.headline.not_like("%:x")), [SECOND]),
    (select(RunRow.id).where(RunRow.id.not_in(bindparam("at"))), []),
    (select(RunRow.id).where(RunRow.id.in_([1, 2, 3]), RunRow.number.in_(bindparam("at"))), [2, 7]),
    (select(UploadRow.packed, UploadRow.id > 1).limit(bindparam("at")), 2),
]


def test_it_answers_as_sqlalchemy_does(api, service):
    for number in (1, 2):
        api.upload(night(number, ops=["gemm"]))
    with service.database.read() as connection:
        for query, value in QUERIES:
            expected = list(map(tuple, connection.execute(query, {"at": value})))
            assert expected
            assert repr(PreparedSelect(query).all(connection, at=value)) == repr(expected)
        for query in (select(RunRow), select(RunRow).options(load_only(RunRow.date, RunRow.summary))):
            rows = PreparedQuery(query).all(connection)
            assert [row.as_dict() for row in rows] == [row.as_dict() for row in all_rows(connection, query)]

        absent = PreparedSelect(select(table("absent", column("name"))).where(column("name") == bindparam("name")))
        with pytest.raises(DBAPIError, match="absent") as raised:
            absent.all(connection, name="a secret")
        assert "a secret" not in str(raised.value)
