"""What every operation of the service works with."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Literal, Protocol

from nightbench_service.config import Config
from nightbench_service.db.database import Database
from nightbench_service.db.migrate import migrate
from nightbench_service.links import Links
from nightbench_service.recent_uses import RecentUses
from nightbench_service.throttle import Throttle


class Replay(Future[None]):
    """Done when what it was asked for is up to date. Many wait for it, so none of them can cancel it."""

    def __init__(self, started: float) -> None:
        super().__init__()
        self.started = started
        """When work on its project began, by `time.monotonic`."""
        self.set_running_or_notify_cancel()


class Replays(Protocol):
    def request(self, project_id: int, run_id: int | None) -> Replay:
        """Has a run, or for None all of the project's histories, brought up to date in the background."""

    def request_all(self) -> None:
        """The same for every project that is behind."""


@dataclass(frozen=True)
class Service:
    config: Config
    database: Database
    links: Links
    throttle: Throttle = field(default_factory=Throttle)
    recent_uses: RecentUses = field(default_factory=RecentUses)
    replayer: Replays | None = None
    """Without one, as in a command, whoever needs a stale run's report judges it."""
    when_stale: Literal["wait", "raise", "read"] = "wait"
    """What a reader does while the replayer is at work: block, raise `StaleError`, or read the last reports."""

    @classmethod
    def open(cls, config: Config) -> "Service":
        """Connects to the database and migrates it."""
        database = Database(config.database)
        migrate(database)
        return cls(config, database, Links(config.public_url or ""))

    def close(self) -> None:
        self.database.close()
