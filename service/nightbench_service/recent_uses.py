"""When tokens were last used, kept in memory until a periodic task stores it, so that no read has to write."""

import threading
from datetime import UTC, datetime

Key = tuple[str, int]
"""A table's name, and the id of a row in it."""


class RecentUses:
    def __init__(self) -> None:
        self._uses: dict[Key, datetime] = {}
        self._lock = threading.Lock()

    def note(self, key: Key) -> None:
        with self._lock:
            self._uses[key] = datetime.now(UTC)

    def unstored(self) -> dict[Key, datetime]:
        with self._lock:
            return dict(self._uses)

    def forget(self, stored: dict[Key, datetime]) -> None:
        """Keeps the uses that came while `stored` was being written."""
        with self._lock:
            self._uses = {key: at for key, at in self._uses.items() if stored.get(key) != at}
