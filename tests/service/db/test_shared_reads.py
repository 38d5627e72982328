from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import func, select

from nightbench_schemas.api import NewProject
from nightbench_service.db.shared_reads import asked_once, shared_reads
from nightbench_service.db.tables import ProjectRow
from nightbench_service.projects import create_project
from tests.support.servers import sqlite_only


@asked_once
def projects_called(connection, name):
    return [connection.scalar(select(func.count()).where(ProjectRow.name == name))]


def count(service, name):
    with service.database.read() as connection:
        return projects_called(connection, name)


def test_reads_agree_until_their_own_thread_writes(service):
    with shared_reads(), ThreadPoolExecutor() as other:
        assert count(service, "ours") == [0]
        other.submit(create_project, service, NewProject(name="theirs")).result()
        assert count(service, "theirs") == [0]
        assert other.submit(count, service, "theirs").result() == [1]
        create_project(service, NewProject(name="ours"))
        assert count(service, "ours") == count(service, "theirs") == [1]
    assert service.database.engine.pool.checkedout() == 0


@sqlite_only
def test_an_answer_is_kept_only_within_its_transaction(service):
    with shared_reads():
        first = count(service, "one")
        assert count(service, "one") is first
    with shared_reads():
        assert count(service, "one") is not first
    with service.database.write() as connection, shared_reads():
        assert projects_called(connection, "one") is not projects_called(connection, "one")
