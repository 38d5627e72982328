"""The one Celery task, its queues, and the broker settings that the service and the workers share."""

import hashlib
import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from nightbench_schemas.errors import NightbenchError

WAKE_TASK = "nightbench.wake"
"""It has no arguments: it says only that the queue's testbed may have a job to claim."""
DEFAULT_VISIBILITY_SECONDS = 3600

_EMBEDDED = "sqla+sqlite:///"
_NETWORK_SECONDS = 10


def queue_name(testbed: str) -> str:
    """Testbeds are free text. The slug is for people, and the hash keeps apart names that share one."""
    slug = re.sub(r"[^a-z0-9]+", "-", testbed.lower())[:40].strip("-")
    return f"nightbench.{slug}.{hashlib.sha256(testbed.encode(errors='replace')).hexdigest()[:10]}"


def embedded_broker_file(data_dir: Path) -> Path:
    return data_dir.resolve() / "broker.db"


def embedded_broker(data_dir: Path) -> str:
    """Kombu's SQLAlchemy transport on a file of its own. Its file-system transport can read half a message."""
    return f"{_EMBEDDED}{embedded_broker_file(data_dir)}"


def celery_settings(url: str, visibility_seconds: float = DEFAULT_VISIBILITY_SECONDS) -> dict[str, Any]:
    """For either end. Errors leave the address out, because it holds a password."""
    options: dict[str, Any] = {}
    if not url.startswith(_EMBEDDED):
        _check_redis(url)
        url = _with_verification(url)
        options = {
            "visibility_timeout": visibility_seconds,
            "socket_timeout": _NETWORK_SECONDS,
            "socket_connect_timeout": _NETWORK_SECONDS,
            "socket_keepalive": True,
        }
    return {
        # These two win over `broker_url`, which a stray CELERY_BROKER_URL would override.
        "broker_read_url": url,
        "broker_write_url": url,
        "broker_transport_options": options,
        "accept_content": ["json"],
        "task_ignore_result": True,
    }


def _check_redis(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
        valid = valid and re.fullmatch(r"/?[0-9]*", parts.path) and not parts.fragment
        # Kombu would take what follows a semicolon for a second server.
        valid = valid and ";" not in url
    except ValueError:
        valid = False
    if not valid:
        raise NightbenchError(
            "NIGHTBENCH_BROKER_URL must have the form redis://:PASSWORD@HOST:PORT/NUMBER, or rediss:// for TLS,"
            " with any punctuation in the password percent-encoded"
        )


def _with_verification(url: str) -> str:
    """A TLS address that has the server's certificate and name checked, unless it says otherwise.

    Kombu checks neither by default, and redis-py before 6 not the name. The options go into the address, since any
    `ssl_` option there makes Kombu drop all of `broker_use_ssl`.
    """
    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    if urlsplit(url).scheme != "rediss" and not any(name.startswith("ssl_") for name in options):
        return url
    demand = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise NightbenchError("ssl_cert_reqs in NIGHTBENCH_BROKER_URL must be required, optional or none")
    defaults = {} if demand == "none" else {"ssl_check_hostname": "true"}
    return f"{address}?{urlencode(defaults | options | {'ssl_cert_reqs': demand})}"
