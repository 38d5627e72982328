"""Celery messages that tell workers to claim. Only a task sends them, so no request waits for the broker."""

import logging
from datetime import timedelta

from sqlalchemy import func, or_, select, update

from nightbench_schemas.broker import WAKE_TASK, celery_settings, embedded_broker, queue_name
from nightbench_service.config import Config
from nightbench_service.db.tables import JobRow
from nightbench_service.db.tables.base import now
from nightbench_service.service import Service

# A woken device claims until nothing is left, and the rest are woken at the next round.
_MOST_MESSAGES = 256
_ROUNDS_A_LEASE = 4

_log = logging.getLogger(__name__)


def broker_url(config: Config) -> str:
    return config.broker_url.get_secret_value() if config.broker_url else embedded_broker(config.data_dir)


class Waker:
    """Sends messages for jobs that have just been queued, and again for as long as they stay queued."""

    def __init__(self) -> None:
        self._failing = False

    def __call__(self, service: Service) -> None:
        started = now()
        again = started - timedelta(seconds=service.config.lease_seconds / _ROUNDS_A_LEASE)
        queued = JobRow.state == "queued"
        due = select(JobRow.testbed).where(queued, or_(JobRow.woken_at.is_(None), JobRow.woken_at <= again))
        waiting = select(JobRow.testbed, func.count()).where(queued, JobRow.testbed.in_(due)).group_by(JobRow.testbed)
        with service.database.read() as connection:
            counts = dict(connection.execute(waiting).all())
        if not counts:
            return
        try:
            _send(service.config, counts)
        except Exception as error:
            if not self._failing:
                _log.warning("the broker cannot be reached, and jobs wait until it can", extra={"error": repr(error)})
            self._failing = True
            return
        if self._failing:
            _log.info("the broker is back")
        self._failing = False
        # Skipping locked rows, this can neither deadlock with a change to several jobs nor hold one up.
        woken = select(JobRow.id).where(queued, JobRow.testbed.in_(counts), JobRow.queued_at <= started)
        with service.database.write() as connection:
            unlocked = woken.with_for_update(skip_locked=True, key_share=True)
            connection.execute(update(JobRow).where(JobRow.id.in_(unlocked)).values({JobRow.woken_at: started}))


def _send(config: Config, counts: dict[str, int]) -> None:
    # Imported here because a service without a fleet never needs it.
    from celery import Celery

    if config.broker_url is None:
        config.data_dir.mkdir(parents=True, exist_ok=True)
    with Celery(set_as_current=False) as app:
        app.conf.update(celery_settings(broker_url(config)))
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            producer = app.amqp.Producer(connection)
            for testbed, count in counts.items():
                # The messages are all alike. Replacing them keeps a queue that no worker reads from growing.
                connection.default_channel.queue_purge(queue_name(testbed))
                for _ in range(min(count, _MOST_MESSAGES)):
                    app.send_task(
                        WAKE_TASK, queue=queue_name(testbed), producer=producer, retry=False, ignore_result=True
                    )
