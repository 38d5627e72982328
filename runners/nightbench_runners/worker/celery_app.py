"""Runs a worker under Celery until it is told to stop."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.metadata import version

from celery import Celery
from celery.worker import state
from pydantic import ValidationError

from nightbench.client import Client, ServiceError
from nightbench_runners.machine.cards import CPU
from nightbench_runners.project.process import stopping
from nightbench_runners.worker.devices import Slot, cards_of, lock_file, locked
from nightbench_runners.worker.settings import Settings
from nightbench_runners.worker.worker import Worker
from nightbench_schemas.broker import WAKE_TASK, celery_settings, queue_name
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.leases import Presence

_log = logging.getLogger(__name__)


def describe_worker(
    settings: Settings, name: str | None, testbed: str, slots: list[Slot], named: Sequence[str]
) -> Presence:
    """What the worker tells the service of itself. The `named` devices tell apart the workers of one machine."""
    try:
        return Presence(
            name=name or "-".join([socket.gethostname(), *dict.fromkeys(named)])[:200],
            testbed=testbed,
            devices=[slot.device for slot in slots],
            projects=list(settings.sources),
            builtin=settings.builtin,
            pull_requests=settings.pull_requests,
            version=version("nightbench"),
        )
    except ValidationError as error:
        raise NightbenchError(f"--{error.errors()[0]['loc'][0]} must be one line of 1 to 200 characters") from None


def work(client: Client, settings: Settings, presence: Presence, slots: list[Slot], visibility_seconds: float) -> int:
    """Runs the worker and returns its exit status. SIGTERM and SIGINT hand the running jobs back and end it."""
    app = _application(settings.broker_url, visibility_seconds)
    settings.folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as locks:
        taken = f"another worker is using {settings.folder}; give each its own --work-dir"
        locks.enter_context(locked(settings.folder / "lock", taken))
        for slot in cards_of(slots):
            if slot.device != CPU:
                locks.enter_context(locked(lock_file(slot), f"another worker is using the device {slot.device}"))
        worker = Worker(client, settings, presence, slots)
        try:
            worker.announce()
        except ServiceError as error:
            if not error.transient:
                raise

        @app.task(name=WAKE_TASK)  # type: ignore[untyped-decorator]
        def wake() -> None:
            worker.wake()

        controller = app.WorkController(
            hostname=f"nightbench-{os.getpid()}@{socket.gethostname()}",
            queues=[queue_name(presence.testbed)],
            # A thread only waits for its child process, and a killed worker must leave no pool process behind.
            pool_cls="threads",
            concurrency=len(slots),
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: _stop())
        threading.Thread(target=worker.report_periodically, name="presence", daemon=True).start()
        _log.info("worker ready", extra={"worker": presence.name, "testbed": presence.testbed, "devices": len(slots)})
        try:
            controller.start()
        finally:
            stopping.set()
            with suppress(ServiceError):
                worker.announce(leaving=True)
        return int(controller.exitcode or 0)


def stop_when_closed(descriptor: int) -> None:
    """Stops the worker when its parent's end of a pipe closes, so that it never outlives the parent."""

    def wait() -> None:
        while os.read(descriptor, 1024):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, name="parent", daemon=True).start()


def _stop() -> None:
    stopping.set()
    # What Celery's own handler sets for a warm shutdown: the exit status.
    state.should_stop = 0


def _application(broker_url: str, visibility_seconds: float) -> Celery:
    app = Celery("nightbench")
    app.conf.update(
        celery_settings(broker_url, visibility_seconds),
        # A message stays unacknowledged while its device works, so a busy worker holds back none that an idle one
        # could use. Redis hands it out again after the visibility timeout, which is harmless: the claim decides.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
    )
    # The pool's threads look the task up in the default application.
    app.set_default()
    return app
