from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest
from rich.console import Console
from rich.markdown import Markdown

from nightbench_publish.digest import digest_markdown
from nightbench_schemas.digest import Digest
from nightbench_service.db.tables.base import now
from nightbench_service.reporting.missed_nights import overdue_nights
from tests.service.notifications.helpers import PROJECT, settle
from tests.support.nights import FIRST_NIGHT, OPS, bench_id, check_id, night, sha
from tests.support.servers import sqlite_only
from tests.support.service import make_token

ATOM = {"": "http://www.w3.org/2005/Atom"}
DAY = timedelta(days=1)


def window(first, last=None):
    """From the midnight before night `first` to the one after night `last`."""
    midnight = FIRST_NIGHT.replace(hour=0)
    return {
        "since": (midnight + first * DAY).isoformat(),
        "until": (midnight + ((last or first) + 1) * DAY).isoformat(),
    }


def text(api, name, **params):
    response = api.request("GET", f"{PROJECT}/{name}", params=params)
    assert response.status_code == 200, response.text
    return response.text


def cases(findings):
    return [finding["cases"] for finding in findings]


@pytest.fixture
def story(api):
    """gemm is slow from night 3, relu fails on 4 and 5, nothing runs on 7, and 6 has a new driver and a new op."""
    for number in (0, 1, 2, 3, 4, 5, 6, 8):
        environment = {"gpu": "NVIDIA H200", "driver": "595.1" if number >= 6 else "580.1"}
        ops = [*OPS, "scan"] if number >= 6 else OPS
        slow, failing = {"gemm": 2} if number >= 3 else None, ["relu"] if number in (4, 5) else []
        api.upload(night(number, slow=slow, failing=failing, ops=ops, environment=environment))


def test_a_digest_has_what_happened_in_its_window_and_nothing_later(api, story):
    api.upload(night(4, slow={"conv": 3}), pr=3)
    api.upload(night(4, slow={"topk": 3}), branch="experiment")

    [broke] = api.get(f"{PROJECT}/digest", **window(4))["testbeds"]
    [fixed] = api.get(f"{PROJECT}/digest", **window(6))["testbeds"]
    week = api.get(f"{PROJECT}/digest", **window(2, 8))

    assert (broke["runs"], broke["latest"]["commit"], broke["before"]["commit"]) == (1, sha(4), sha(3))
    assert broke["tests_change"] == {"total": 0, "passed": -1, "failed": 1, "skipped": 0}
    assert (cases(broke["opened"]), broke["closed"], broke["still_open"]) == ([[check_id("relu")]], [], 1)
    assert broke["worst_open"]["cases"] == [bench_id("gemm")]
    assert (fixed["opened"], cases(fixed["closed"])) == ([], [[check_id("relu")]])
    assert fixed["environment_changes"][0]["changes"] == [{"key": "driver", "before": "580.1", "after": "595.1"}]
    assert week["headline"] == "6 runs, 2 new findings, 1 closed, 1 night did not report."
    assert week["testbeds"][0]["missed"] == [{"due": "2026-01-08T02:00:00Z", "scheduled": False, "reason": ""}]
    assert api.get(f"{PROJECT}/digest", **window(4), branch="experiment")["testbeds"][0]["runs"] == 1

    markdown = text(api, "digest.md", **window(6, 7))
    assert "- **Tests:** 9 passed (+2), 0 failed (−1), 0 skipped\n" in markdown
    assert "- **Environment:** driver 580.1 → 595.1\n" in markdown
    assert "- **Did not report:** 2026-01-08 02:00 (" in markdown

    [slow] = api.get(f"{PROJECT}/findings", branch="main")["items"]
    api.post(f"{PROJECT}/findings/{slow['id']}/triage", {"action": "accept"})
    [today] = api.get(f"{PROJECT}/digest")["testbeds"]
    assert (today["runs"], cases(today["closed"])) == (0, [[bench_id("gemm")]])
    assert api.get(f"{PROJECT}/digest", **window(4))["testbeds"][0]["still_open"] == 1


@sqlite_only
def test_the_feed_has_an_entry_for_each_day_with_news_whose_id_lasts(api, story):
    def entries(last):
        feed = ElementTree.fromstring(text(api, "digest.atom", until=window(last)["until"]))
        assert all(feed.findtext(name, namespaces=ATOM) for name in ("id", "title", "updated", "author/name"))
        return {
            entry.findtext("id", namespaces=ATOM): entry.findtext("title", namespaces=ATOM)
            for entry in feed.findall("entry", ATOM)
        }

    assert list(entries(8).values())[:2] == [
        "kernels, main: 2026-01-09. 1 run, no new findings.",
        "kernels, main: 2026-01-08. No runs, 1 night did not report.",
    ]
    assert len(entries(8)) == 9
    assert entries(5).items() < entries(8).items()
    assert entries(100) == {}


@sqlite_only
def test_the_last_day_is_the_default_and_loses_no_night_that_was_not_yet_overdue(api):
    for number in range(4):
        api.upload(night(number, date=now() - timedelta(days=5 - number, hours=3)))

    [part] = api.get(f"{PROJECT}/digest")["testbeds"]

    [missed] = part["missed"]
    assert now() - datetime.fromisoformat(missed["due"]) == pytest.approx(timedelta(hours=27), abs=timedelta(hours=1))
    for params in ({"since": "2999-01-01"}, {"until": "0001-01-01"}, {"until": "9999-12-31"}, {"since": "Monday"}):
        assert api.request("GET", f"{PROJECT}/digest", params=params).status_code == 422

    settle(api, fleet={"schedules": {"weekly": {"cron": "0 2 * * 0", "testbed": "NVIDIA H200", "queue": False}}})
    assert api.get(f"{PROJECT}/digest")["testbeds"] == []


@pytest.mark.parametrize(
    ("ran", "today", "missed"),
    [
        ([0, 1, 2, 4, 5], 5, [3]),
        ([0, 1], 9, []),
        ([0, 7, 14, 21], 30, []),
        ([*range(10)], 30, [10, 11, 12, 13]),
        ([0, 1, 2, 3, 4, 7, 8, 9, 10, 11, 14, 15, 17, 18], 20.5, [5, 6, 16]),
        ([0.9, 1.9, 2.9, 3.95, 4.9], 5, []),
        ([0, 1, 2], 3.2, []),
        ([0, 1, 2], 3.3, [3]),
    ],
    ids=["one gap", "no habit yet", "weekly", "retired", "weekdays", "around midnight", "not overdue", "overdue"],
)
def test_nights_are_missed_where_a_testbed_usually_reports(ran, today, missed):
    found = overdue_nights([FIRST_NIGHT + days * DAY for days in ran], FIRST_NIGHT + today * DAY)
    assert [(due - FIRST_NIGHT) / DAY for due in found] == missed


@sqlite_only
def test_badges_show_the_worst_testbed_and_turn_grey_with_age(api):
    def badge(**params):
        return ElementTree.fromstring(text(api, "badge.svg", **params)).get("aria-label")

    api.upload(night(0, gpu="Retired"))
    assert badge() == "nightbench: inconclusive on 2026-01-01"
    for number in (1, 2):
        date = now() - (3 - number) * DAY
        api.upload(night(number, date=date))
        api.upload(night(number, date=date, gpu="MI300X", failing=["relu"] if number == 2 else []))
    api.upload(night(3, date=now(), failing=OPS), pr=1)

    assert [badge(), badge(testbed="NVIDIA H200"), badge(branch="other")] == [
        "nightbench: fail",
        "nightbench NVIDIA H200: pass",
        "nightbench: no runs",
    ]
    assert [badge(show="tests"), badge(show="findings")] == ["tests: 1 failed, 15 passed", "findings: 1 open"]
    assert badge(testbed='"><script>&\uffff') == 'nightbench "><script>&\ufffd: no runs'


@sqlite_only
def test_users_text_stays_text_and_a_private_project_shows_nothing(api, service):
    gpu = "<b>*GPU*</b> & [x](http://a.example) \uffff"
    api.upload(night(0, gpu=gpu))
    api.upload(night(1, gpu=gpu, failing=["<img>"], ops=[*OPS, "<img>"]))

    feed = ElementTree.fromstring(text(api, "digest.atom", until=window(1)["until"]))
    content, markdown = feed.findtext("entry/content", namespaces=ATOM), text(api, "digest.md", **window(1))

    assert ("<h3>&lt;b&gt;*GPU*&lt;/b&gt; &amp; " in content, "<img>" in content) == (True, False)
    assert (r"### \<b\>\*GPU\*\</b\> \& `[x](http://a.example)`" in markdown, "<img>" in markdown) == (True, False)

    api.call("PATCH", PROJECT, json={"private": True})
    api.post("/projects", {"name": "other"})
    reader, stranger = make_token(service, "read", "kernels"), make_token(service, "admin", "other")
    for name in ("digest", "digest.md", "digest.atom", "badge.svg", f"signoff/{sha(1)}"):
        answers = [api.request("GET", f"{PROJECT}/{name}", token) for token in (None, stranger, reader)]
        assert [answer.status_code for answer in answers] == [404, 404, 200]
    assert api.request("GET", f"{PROJECT}/badge.svg").headers["cache-control"] == "private, no-cache"


@sqlite_only
def test_a_real_night_fits_one_screen_with_the_rivals_failures_as_one_item(api, shared_data):
    for folder in sorted((shared_data / "tileops").glob("2026-0[34]-*")):
        api.send(folder, imported=True)
    day = datetime(2026, 4, 3, tzinfo=UTC)

    digest = Digest.model_validate(api.get(f"{PROJECT}/digest", since=day.isoformat(), until=(day + DAY).isoformat()))

    markdown, screen = digest_markdown(digest), Console(width=80, record=True)
    screen.print(Markdown(markdown))
    assert len(screen.export_text().splitlines()) <= 24
    [failure] = [finding for finding in digest.testbeds[0].opened if finding.kind == "failure"]
    assert (len(failure.cases), failure.blame) == (6, "rival")
    assert sum(failure.url in line and "rival" in line for line in markdown.splitlines()) == 1
    assert "- **Did not report:** 2026-03-27 (" in text(api, "digest.md", since="2026-03-27", until="2026-03-28")
    print(text(api, "digest.md", since="2026-03-22", until="2026-04-04"))
