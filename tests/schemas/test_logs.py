import json
import logging
import sys

from nightbench_schemas.logs import Formatter, RequestFilter

TOKEN = "nb_" + "x" * 43


def record(message, *arguments, exc_info=None, **fields):
    return logging.makeLogRecord(
        {"msg": message, "args": arguments, "levelname": "INFO", "exc_info": exc_info, **fields}
    )


def test_no_password_or_token_reaches_a_line_in_either_form():
    try:
        raise OSError("cannot reach redis://:hunter2@broker:6379/0")
    except OSError:
        entry = record(
            "sent %s",
            TOKEN,
            exc_info=sys.exc_info(),
            job=7,
            url="https://me:hun@ter2@host/a?token=hunter2&code=hunter2&b=1",
        )
    for form in ("text", "json"):
        line = Formatter(form).format(entry)
        assert ("ter2" in line, TOKEN in line, "broker:6379" in line) == (False, False, True)
    assert {"level": "info", "job": 7, "url": "https://***@host/a?token=***&code=***&b=1"}.items() <= json.loads(
        line
    ).items()


def test_a_users_text_cannot_forge_a_line():
    assert Formatter().format(record("a\nb\x1b[2J", testbed="c\nd")).endswith(' a b [2J testbed="c\\nd"')


def test_requests_have_fields_and_routine_ones_are_logged_only_when_they_fail():
    requests = [
        record("%s %s %s %s %d", "::1", "GET", *rest) for rest in (("/healthz", "1.1", 200), ("/healthz", "1.1", 503))
    ]
    assert [RequestFilter().filter(each) for each in requests] == [False, True]
    assert Formatter().format(requests[1]).endswith('request method="GET" path="/healthz" status=503 client="::1"')
