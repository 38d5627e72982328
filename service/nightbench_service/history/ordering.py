"""The order of runs: the commit graph's, by date where there is none, and never the order of upload.

A commit's position is the earliest date of any snapshot at it or at a descendant, less a microsecond a generation.
So an ancestor always comes first, whatever the clocks of those who committed said, and runs with and without
ancestry share one time line. A position is a minimum over what is known, so the order of learning it cannot matter.

A run's sort key is its commit's position (its own date if the graph lacks the commit), then its date, the time that
it started, and its id, as digits that sort alike under every collation.
"""

from datetime import UTC, datetime, timedelta

_WIDTH = 19
# Before every date, by enough that positions stay positive.
_ORIGIN = 10**15 + (datetime(1970, 1, 1, tzinfo=UTC) - datetime.min.replace(tzinfo=UTC)) // timedelta(microseconds=1)


def position_of(date: datetime) -> int:
    return _ORIGIN + (date - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def date_of(position: int) -> datetime:
    earliest = position_of(datetime.min.replace(tzinfo=UTC))
    return datetime.min.replace(tzinfo=UTC) + timedelta(microseconds=max(position - earliest, 0))


def run_time(date: datetime, received_at: datetime) -> datetime:
    """The date that orders a run. None was made after it arrived, so a fast clock does not outrank later runs."""
    return min(date, received_at)


def sort_key(position: int, date: datetime, started: datetime, run_id: int) -> str:
    return f"{first_key(position)}{first_key(position_of(date))}{first_key(position_of(started))}{run_id:010}"


def first_key(position: int) -> str:
    """Sorts before every run at this position, and after every earlier one."""
    return f"{position:0{_WIDTH}}"


def within_position(key: str) -> str:
    """What orders the runs that share a position."""
    return key[_WIDTH:]


def moved(key: str, position: int) -> str:
    return first_key(position) + within_position(key)
