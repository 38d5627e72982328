from datetime import UTC, datetime

import pytest

from nightbench_snapshots.parsing.dates import parse_date


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-04T10:30:00Z",
        "2026-03-04 10:30",
        "2026-03-04T18:30:00+08:00",
        "2026-03-04 18:30:00 +0800",
        "2026-03-04 18:30:00 +0800 CST",
        "2026-03-04 18:30 GMT+8",
        "2026-03-04 10:30:00 UTC",
        "20260304T103000Z",
        "20260304103000",
        "2026/3/4 10:30",
        "2026年3月4日 10:30",
        "04.03.2026 10:30",
        "Wed, 04 Mar 2026 05:30:00 -0500",
        "Wed Mar 4 18:30:00 2026 +0800",
        "Wed Mar  4 02:30:00 PST 2026",
        "Wed Mar 04 2026 11:30:00 GMT+0100 (Central European Standard Time)",
        "March 4th, 2026 10:30 AM",
        "1772620200",
        "1772620200000",
    ],
)
def test_spellings_of_one_moment(text):
    assert parse_date(text) == datetime(2026, 3, 4, 10, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["2026-08-22", "20260822", "22/08/2026", "8/22/2026", "22-Aug-2026", " 22 August 2026 "]
)
def test_a_day_begins_at_midnight_utc(text):
    assert parse_date(text) == datetime(2026, 8, 22, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2026", "the day or the month first"),
        ("3-4-26 10:30", "the day or the month first"),
        ("2026-03-04 10:30 IST", "time zone"),
        ("August 2026", "lacks the year, the month or the day"),
        ("10:30", "lacks"),
        ("2026-02-30", "not a date"),
        ("yesterday", "not a date"),
        ("2026-03-04T10:30+99:00", "not a date"),
        ("0001-01-01T00:00:00+08:00", "not a date"),
        ("9" * 400, "not a date"),
    ],
    ids=lambda value: value[:30],
)
def test_nothing_is_guessed(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_date(text)
