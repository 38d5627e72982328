"""Results on disk, from the end of a job until the service has them."""

import logging
import os
import shutil
import threading
import time
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from nightbench.client import Client, ServiceError, route
from nightbench_schemas.base import Model
from nightbench_schemas.leases import Ending
from nightbench_schemas.limits import Limits
from nightbench_schemas.logs import redact
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.files import collect

_LABEL, _SNAPSHOT = "parcel.json", "snapshot"
_KEEP_REFUSED_SECONDS = 7 * 24 * 3600
# A person can mend the token, and a proxy answers these while the service behind it is being replaced.
_MENDABLE = (401, 403, 405)
# The service's limits decide, and this only keeps a runaway log from filling the worker's memory.
_LIMITS = Limits(max_bytes=2**31)

_log = logging.getLogger(__name__)


class JobResult(Model):
    format_version: Literal[1] = 1
    project: str
    job: int
    ending: Ending


class Spool:
    def __init__(self, client: Client, folder: Path) -> None:
        self._client = client
        self._waiting, self._refused = folder / "spool", folder / "refused"
        self._sending = threading.Lock()
        for each in (self._waiting, self._refused):
            each.mkdir(parents=True, exist_ok=True)

    def put(self, result: JobResult, snapshot: Path | None, scratch: Path) -> Path:
        """Stores the result with its snapshot. The entry appears whole or not at all, and survives a power cut."""
        packing = scratch / "parcel"
        packing.mkdir(parents=True)
        (packing / _LABEL).write_text(result.model_dump_json(), encoding="utf-8")
        if snapshot:
            snapshot.rename(packing / _SNAPSHOT)
        for path in [*packing.rglob("*"), packing]:
            _flush(path)
        place = packing.rename(self._waiting / f"{result.job}-{result.ending.lease}")
        _flush(self._waiting)
        return place

    def send_all(self) -> None:
        """Sends every waiting result, and deletes those that were refused over a week ago."""
        for place in sorted(self._waiting.iterdir()):
            self.send(place)
        for place in self._refused.iterdir():
            if time.time() - place.stat().st_mtime > _KEEP_REFUSED_SECONDS:
                shutil.rmtree(place, ignore_errors=True)

    def send(self, place: Path) -> None:
        """Sends one result. It stays if it cannot be sent now, and is set aside if the service will never take it."""
        with self._sending:
            if not place.exists():
                return
            try:
                self._deliver(place, JobResult.model_validate_json((place / _LABEL).read_bytes()))
            except (ServiceError, ValidationError, FileNotFoundError, NotADirectoryError) as error:
                if isinstance(error, ServiceError) and _may_pass(error):
                    _log.warning("results are kept to be sent later", extra={"parcel": place.name, "error": error})
                else:
                    self._set_aside(place, str(error))
            else:
                # The label goes first, so that what a crash leaves of the rest is never sent.
                (place / _LABEL).unlink(missing_ok=True)
                shutil.rmtree(place, ignore_errors=True)

    def post(self, result: JobResult) -> None:
        """Sends an ending that has no snapshot."""
        path = route("projects", result.project, "jobs", result.job, "end")
        self._client.request("POST", path, json=result.ending.model_dump(mode="json"))

    def _deliver(self, place: Path, result: JobResult) -> None:
        try:
            if not (place / _SNAPSHOT).is_dir():
                return self.post(result)
            files = [("files", (file.name, file.data)) for file in collect(place / _SNAPSHOT, _LIMITS)]
            path = route("projects", result.project, "jobs", result.job, "runs")
            self._client.request("POST", path, data={"ending": result.ending.model_dump_json()}, files=files)
        except (ServiceError, SnapshotError) as error:
            if isinstance(error, ServiceError) and _may_pass(error):
                raise
            # Otherwise the job would be run again once its lease ran out, to the same end.
            failure = {
                "outcome": "failed",
                "error": redact(f"Its results were refused: {error}")[:2000],
                "result": None,
            }
            self.post(result.model_copy(update={"ending": result.ending.model_copy(update=failure)}))
            raise ServiceError(str(error), 422) from None

    def _set_aside(self, place: Path, cause: str) -> None:
        kept = place.rename(self._refused / place.name)
        os.utime(kept)
        _log.warning("results were refused", extra={"kept_in": kept, "error": cause})


def _may_pass(error: ServiceError) -> bool:
    return error.transient or error.status in _MENDABLE or (error.status or 0) < 400


def _flush(path: Path) -> None:
    if path.is_symlink() or not (path.is_file() or path.is_dir()):
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
