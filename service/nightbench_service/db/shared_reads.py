"""One read transaction for all that a page reads: its parts then agree, and none pays for a transaction of its own."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

P = ParamSpec("P")
T = TypeVar("T")
Begin = Callable[[], AbstractContextManager[Connection]]


@dataclass
class _Shared:
    stack: ExitStack
    connections: dict[Begin, Connection] = field(default_factory=dict)
    answers: dict[Hashable, Any] = field(default_factory=dict)


_shared: ContextVar[_Shared | None] = ContextVar("shared_reads", default=None)


@contextmanager
def shared_reads() -> Iterator[None]:
    """Every `Database.read` in this block, or in a function that it decorates, is given the same transaction.

    That keeps its connection to the end, so it is not for work that is long or waits its turn.
    """
    with ExitStack() as stack:
        stack.callback(_shared.reset, _shared.set(_Shared(stack)))
        yield


def stop_sharing() -> None:
    """For a thread that writes, or waits for a writer: each of its later reads must see the database afresh."""
    _shared.set(None)


def shared_or_new(begin: Begin) -> AbstractContextManager[Connection]:
    if (shared := _shared.get()) is None:
        return begin()
    if begin not in shared.connections:
        shared.connections[begin] = shared.stack.enter_context(begin())
    return nullcontext(shared.connections[begin])


def asked_once(read: Callable[Concatenate[Connection, P], T]) -> Callable[Concatenate[Connection, P], T]:
    """A shared transaction's data cannot change, so in one the first answer stands. Callers must not change it."""

    @wraps(read)
    def ask(connection: Connection, /, *args: P.args, **kwargs: P.kwargs) -> T:
        shared = _shared.get()
        if shared is None or connection not in shared.connections.values():
            return read(connection, *args, **kwargs)
        key = read, connection, args, *kwargs.items()
        if key not in shared.answers:
            shared.answers[key] = read(connection, *args, **kwargs)
        answer: T = shared.answers[key]
        return answer

    return ask
