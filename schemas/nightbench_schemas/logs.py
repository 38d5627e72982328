"""The form of a log line, which the service and the workers share. What is passed as `extra` becomes its fields."""

import json
import logging
import re
from datetime import UTC, datetime
from typing import Any, Literal

LogFormat = Literal["text", "json"]

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*(?=@)|\bnb_[A-Za-z0-9_-]{20,}|(?:(?<=[?&]token=)|(?<=[?&]code=))[^&\s\"]+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ROUTINE = ("/healthz", "/metrics", "/heartbeat", "/workers/presence")
# uvicorn adds a coloured copy of some messages, and Celery a task's whole context.
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message", "data"}


def redact(text: str) -> str:
    """Without the user and password of any address, and without tokens and the codes of sign-ins."""
    return _CREDENTIALS.sub("***", text)


class Formatter(logging.Formatter):
    def __init__(self, form: LogFormat = "text") -> None:
        super().__init__()
        self._form = form

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message, fields = redact(record.getMessage()), _fields(record)
        trace = redact(self.formatException(record.exc_info)) if record.exc_info else None
        if self._form == "json":
            entry = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": message}
            return json.dumps(entry | fields | ({"exception": trace} if trace else {}))
        pairs = [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in fields.items()]
        line = _CONTROL.sub(" ", " ".join([time, f"{record.levelname:<7}", message, *pairs]))
        return f"{line}\n{trace}" if trace else line


class RequestFilter(logging.Filter):
    """Gives uvicorn's line for a request its fields, and drops those that come every few seconds and went well."""

    def filter(self, record: logging.LogRecord) -> bool:
        if not (isinstance(record.args, tuple) and len(record.args) == 5):
            return True
        client, method, path, _, status = record.args
        record.msg, record.args = "request", ()
        vars(record).update(method=method, path=path, status=status, client=client)
        return not (status == 200 and str(path).endswith(_ROUTINE))


def log_config(form: LogFormat) -> dict[str, Any]:
    """For `logging.config.dictConfig`: everything goes to standard error, and libraries say only what goes wrong."""
    own = ("nightbench_service", "nightbench_runners", "nightbench_web", "uvicorn")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": f"{__name__}.Formatter", "form": form}},
        "filters": {"requests": {"()": f"{__name__}.RequestFilter"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines"}},
        "root": {"level": "WARNING", "handlers": ["stderr"]},
        "loggers": {name: {"level": "INFO"} for name in own} | {"uvicorn.access": {"filters": ["requests"]}},
    }


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {name: value for name, value in vars(record).items() if name not in _NOT_FIELDS and value is not None}
    return {name: value if isinstance(value, int | float) else redact(str(value)) for name, value in fields.items()}
