"""Counting a service's queries."""

from sqlalchemy import event

from nightbench_service.db.prepared import PreparedSelect


def record_queries(service, monkeypatch):
    """A list that gains an item for each statement, whether it is prepared or not."""
    queries, run = [], PreparedSelect.run
    event.listen(service.database.engine, "before_cursor_execute", lambda *_: queries.append(None))
    monkeypatch.setattr(PreparedSelect, "run", lambda *arguments: queries.append(None) or run(*arguments))
    return queries
