"""A worker: when woken, a free device claims jobs until there are none."""

import logging
import shutil
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from pydantic import ValidationError

from nightbench.client import Client, ServiceError
from nightbench_runners.errors import RunError, StoppedError
from nightbench_runners.project.process import stopping
from nightbench_runners.worker.devices import Slot
from nightbench_runners.worker.errors import JobError
from nightbench_runners.worker.execution import Execution, JobOutput
from nightbench_runners.worker.lab_process import LabProcess
from nightbench_runners.worker.lease import REQUEST_SECONDS, Lease
from nightbench_runners.worker.mirror import Mirror
from nightbench_runners.worker.settings import Settings
from nightbench_runners.worker.spool import JobResult, Spool
from nightbench_schemas.leases import LOG_TAIL, Claim, Ending, Order, Pace, Presence
from nightbench_schemas.logs import redact

_RETRY_SECONDS = 1
_CLAIM_TRIES = 3
# A device that keeps failing rests for longer each time, so that it cannot use up the attempts of a whole queue.
_FIRST_REST_HEARTBEATS = 6
_LONGEST_REST_SECONDS = 1800

_log = logging.getLogger(__name__)


class Worker:
    def __init__(self, client: Client, settings: Settings, presence: Presence, slots: list[Slot]) -> None:
        """The settings' folder must be locked: what an earlier worker left of its jobs is removed."""
        self.presence = presence
        self._client, self._settings = client, settings
        self._jobs = settings.folder / "jobs"
        shutil.rmtree(self._jobs, ignore_errors=True)
        self._spool = Spool(client, settings.folder)
        mirrors = settings.folder / "mirrors"
        self._mirrors = {name: Mirror(source, mirrors / name) for name, source in settings.sources.items()}
        self._free: SimpleQueue[Slot] = SimpleQueue()
        self._lab_processes: list[LabProcess] = []
        """Those that no job is using, the latest last."""
        self._lab_processes_lock = threading.Lock()
        for slot in slots:
            self._free.put(slot)

    def wake(self) -> None:
        """The Celery task: claims and runs jobs. Repeated or reordered messages do no harm."""
        try:
            slot = self._free.get_nowait()
        except Empty:
            return
        try:
            faults = 0
            while not stopping.is_set() and (lease := self._claim(slot)):
                faults = faults + 1 if self._attempt(lease, slot) == "fault" else 0
                if faults:
                    rest = lease.order.heartbeat_seconds * _FIRST_REST_HEARTBEATS * 2 ** min(faults - 1, 16)
                    stopping.wait(min(rest, _LONGEST_REST_SECONDS))
        finally:
            self._free.put(slot)

    def announce(self, *, leaving: bool = False) -> Pace:
        body = self.presence.model_copy(update={"leaving": leaving}).model_dump(mode="json")
        return self._client.fetch(Pace, "POST", "/workers/presence", json=body, timeout=REQUEST_SECONDS)

    def report_periodically(self) -> None:
        """Until the worker stops, announces it to the service and sends the results that are waiting."""
        silence = 0
        while not stopping.is_set():
            try:
                pause = self.announce().seconds
                if silence:
                    _log.info("the worker reports to the service again")
                silence = 0
                # For a container's health check.
                (self._settings.folder / "heard").touch()
                self._spool.send_all()
            except (ServiceError, OSError) as error:
                if not silence:
                    _log.warning("the worker cannot report to the service", extra={"error": error})
                silence += 1
                pause = min(_RETRY_SECONDS * silence, REQUEST_SECONDS)
            self._close_lab_processes()
            stopping.wait(pause)

    def _claim(self, slot: Slot) -> Lease | None:
        """Asks the service for a job. If that fails, the job stays queued and the service sends another message."""
        claim = Claim(worker=self.presence, device=slot.device, lease=uuid.uuid4().hex)
        for _ in range(_CLAIM_TRIES):
            try:
                body = claim.model_dump(mode="json")
                given = self._client.request("POST", "/workers/claim", json=body, timeout=REQUEST_SECONDS).json()[
                    "order"
                ]
                break
            except ServiceError as error:
                _log.warning("a claim failed", extra={"error": error})
                if not error.transient or stopping.wait(_RETRY_SECONDS):
                    return None
        else:
            return None
        if given is None:
            return None
        try:
            return Lease(self._client, Order.model_validate(given), claim.lease, self._jobs / claim.lease[:8])
        except ValidationError as error:
            self._refuse(given, claim.lease, error)
            return None

    def _refuse(self, given: dict[str, Any], lease: str, error: ValidationError) -> None:
        fault = error.errors()[0]
        reason = f"The worker cannot accept the job's {fault['loc'][0]}: {fault['msg']}."
        _log.warning("job refused", extra={"job": given.get("job"), "error": reason})
        with suppress(ServiceError):
            ending = Ending(lease=lease, outcome="failed", error=reason)
            self._spool.post(JobResult(project=given["project"], job=given["job"], ending=ending))

    def _attempt(self, lease: Lease, slot: Slot) -> str:
        order = lease.order
        fields = {"job": order.job, "project": order.project, "kind": order.kind, "device": slot.device}
        _log.info("job started", extra=fields | {"commit": order.commit})
        with lease:
            output, outcome, error = self._execute(lease, slot)
            if lease.revoked.is_set():
                outcome, error = "stopped", None
            else:
                said = {"outcome": outcome, "error": error and redact(error)[:LOG_TAIL], "result": output.result}
                ending = Ending.model_validate({**dict(lease.heartbeat()), **said, "seconds": lease.seconds})
                self._report(lease, JobResult(project=order.project, job=order.job, ending=ending), output)
        shutil.rmtree(lease.folder, ignore_errors=True)
        _log.info("job ended", extra=fields | {"outcome": outcome, "seconds": round(lease.seconds, 1), "error": error})
        return outcome

    def _execute(self, lease: Lease, slot: Slot) -> tuple[JobOutput, str, str | None]:
        order, settings = lease.order, self._settings
        try:
            # The claim said as much, but what runs here is not left to the service.
            allowed = settings.builtin if order.builtin else order.project in self._mirrors
            if not allowed or ((order.pr is not None or order.kind == "pull_request") and not settings.pull_requests):
                raise JobError(f"The worker {self.presence.name} is not allowed to run this job.")
            mirror = None if order.builtin else self._mirrors[order.project]
            with self._lab_process(order) as lab_process:
                execution = Execution(lease, mirror, slot, self.presence.testbed, settings.job_variables(), lab_process)
                return execution.execute(), "done", None
        except StoppedError:
            return JobOutput(), "handed_back", f"The worker {self.presence.name} was shut down."
        except JobError as error:
            return JobOutput(), error.outcome, str(error)
        except (OSError, RunError) as error:
            return JobOutput(), "fault", f"The worker could not run the job: {error}"
        except Exception as error:
            _log.exception("a job raised", extra={"job": order.job})
            return JobOutput(), "fault", f"The worker could not run the job: {error!r}"

    @contextmanager
    def _lab_process(self, order: Order) -> Iterator[LabProcess | None]:
        """For an investigation's step, the lab process that this night's steps have used, if it is free."""
        if order.kind not in ("confirm", "bisect"):
            yield None
            return
        night = order.project, order.night or 0
        with self._lab_processes_lock:
            lab_process = next((each for each in self._lab_processes if each.night == night), None)
            if lab_process:
                self._lab_processes.remove(lab_process)
        lab_process = lab_process or LabProcess(night, self._jobs / uuid.uuid4().hex[:8])
        try:
            yield lab_process
        finally:
            if order.night is None:
                lab_process.close()
            else:
                with self._lab_processes_lock:
                    self._lab_processes.append(lab_process)
                self._close_lab_processes()

    def _close_lab_processes(self) -> None:
        """Closes those that are idle, and the oldest of any more than there are devices."""
        with self._lab_processes_lock:
            kept = [each for each in self._lab_processes if not each.is_idle][-len(self.presence.devices) :]
            closing, self._lab_processes = [each for each in self._lab_processes if each not in kept], kept
        for lab_process in closing:
            lab_process.close()

    def _report(self, lease: Lease, result: JobResult, output: JobOutput) -> None:
        try:
            place = self._spool.put(result, output.snapshot, lease.folder)
        except OSError as error:
            fault = {"outcome": "fault", "error": f"The worker could not keep the results: {error}", "result": None}
            ending = result.ending.model_copy(update=fault if output.snapshot else {})
            with suppress(ServiceError):
                self._spool.post(result.model_copy(update={"ending": ending}))
        else:
            self._spool.send(place)
