"""Keeps a claimed job by heartbeat. Each heartbeat reports progress and learns of a cancellation."""

import logging
import os
import threading
import time
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from nightbench.client import Client, ServiceError, route
from nightbench_runners.errors import StoppedError
from nightbench_runners.project.process import stopping
from nightbench_runners.session import LOG_PREFIX
from nightbench_runners.worker.errors import MachineError
from nightbench_schemas.jobs import Progress
from nightbench_schemas.leases import LOG_TAIL, Heartbeat, Instruction, Order, Pin, Revisions
from nightbench_schemas.logs import redact

REQUEST_SECONDS = 20
_PROGRESS_BYTES = 16_000

_log = logging.getLogger(__name__)


class Lease:
    """A claimed job. It goes on while the service cannot be reached, since its results can be sent later."""

    def __init__(self, client: Client, order: Order, lease_id: str, folder: Path) -> None:
        self.order, self.id, self.folder = order, lease_id, folder
        self.log, self.progress, self.out = folder / "job.log", folder / "progress.jsonl", folder / "out"
        self.revoked = threading.Event()
        """Set once the service has said to stop."""
        self._client, self._started = client, time.monotonic()
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._keep, name=f"job-{order.job}", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def heartbeat(self) -> Heartbeat:
        return Heartbeat(lease=self.id, progress=self._latest_progress(), log=self._log_tail())

    def pin(self, found: Revisions) -> Revisions:
        """The revisions to measure, which another shard may have chosen first."""
        body = Pin(lease=self.id, **dict(found)).model_dump(mode="json")
        while True:
            try:
                return self._client.fetch(
                    Revisions, "POST", self._route("revisions"), json=body, timeout=REQUEST_SECONDS
                )
            except ServiceError as error:
                if not error.transient:
                    raise MachineError(f"The service refused the job's commit: {error}") from None
            if stopping.wait(self.order.heartbeat_seconds):
                raise StoppedError("the worker was stopped")

    def _route(self, action: str) -> str:
        return route("projects", self.order.project, "jobs", self.order.job, action)

    def _keep(self) -> None:
        while not self._released.wait(self.order.heartbeat_seconds):
            body = self.heartbeat().model_dump(mode="json")
            try:
                told = self._client.fetch(
                    Instruction, "POST", self._route("heartbeat"), json=body, timeout=REQUEST_SECONDS
                )
            except ServiceError as error:
                # A 404 or 409 is a service that knows no such job or lease, as after a restore.
                told = Instruction(stop=error.status in (404, 409), reason=str(error))
            if told.stop and not self._released.is_set():
                _log.info("told to stop", extra={"job": self.order.job, "reason": told.reason})
                self.revoked.set()
                return

    def _latest_progress(self) -> Progress | None:
        # The last line may be half written.
        for line in reversed(_tail(self.progress, _PROGRESS_BYTES).splitlines()[-2:]):
            try:
                return Progress.model_validate_json(line)
            except ValidationError:
                continue
        return None

    def _log_tail(self) -> str:
        """The runner's own output, then that of the set-up or suite that wrote last."""
        text = _tail(self.log, LOG_TAIL // 2)
        try:
            latest = max(self.out.glob(f"{LOG_PREFIX}*.log"), key=lambda file: file.stat().st_mtime, default=None)
        except OSError:
            latest = None
        if latest and (output := _tail(latest, LOG_TAIL // 2)):
            text += f"\n--- {latest.name}\n{output}"
        return redact(text)[-LOG_TAIL:]


def _tail(file: Path, size: int) -> str:
    """The end of a log, cut at a line break where possible, since `redact` would miss a password in half a URL."""
    try:
        with file.open("rb") as stream:
            start = stream.seek(max(stream.seek(0, os.SEEK_END) - size, 0))
            text = stream.read(size).decode(errors="replace")
    except OSError:
        return ""
    return (text.partition("\n")[2] or text) if start else text
