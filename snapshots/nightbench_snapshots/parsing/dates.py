"""Dates as people and programs write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from nightbench_schemas.base import as_utc

# Abbreviations with several common meanings, such as CST and IST, are left out on purpose.
_ZONES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2}
_ZONES |= {"EET": 2, "EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9}
_EPOCH = re.compile(r"@?(\d{9,10}(?:\.\d+)?)|(\d{13})(?:\.0*)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?\d{2,4}(?!\d)")


def parse_date(text: str) -> datetime:
    """The moment in UTC; a time without an offset is in UTC. A `ValueError` says what is wrong with the text."""
    text = text.strip()
    if epoch := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(epoch[1] or int(epoch[2]) / 1000), UTC)
    if not text.isdigit() or len(text) == 8:
        with suppress(ValueError):
            return as_utc(datetime.fromisoformat(text))
    short = _YEAR_LAST.search(text[:100])
    # With dots the day comes first everywhere; with slashes it depends on the country.
    if short and short[2] != "." and int(short[1]) != int(short[3]) and max(int(short[1]), int(short[3])) <= 12:
        raise ValueError("could have the day or the month first; write it as YYYY-MM-DD")
    text = re.sub(r"(\d+)年(\d+)月(\d+)日", r"\1-\2-\3 ", text[:100])
    # dateutil reads GMT+8 as POSIX does, eight hours west. Go and JavaScript add the zone's name to the offset.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|(?<=[+-]\d{4}) [A-Z]{3,4}$| \(.*\)$", " ", text)
    try:
        first, second = (
            parser.parse(text, default=default, dayfirst=bool(short and short[2] == "."), tzinfos=_zone)
            for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        )
        moment = as_utc(first)
    except _UnknownZoneError:
        raise ValueError("has an unknown or ambiguous time zone; write an offset such as +08:00") from None
    except (ValueError, ArithmeticError):
        raise ValueError("is not a date; write it as 2026-08-22 or 2026-08-22T18:30:00+08:00") from None
    if first != second:
        raise ValueError("lacks the year, the month or the day")
    return moment


class _UnknownZoneError(Exception):
    pass


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name and name not in _ZONES:
        raise _UnknownZoneError
    return timezone(timedelta(hours=_ZONES[name])) if name else UTC
