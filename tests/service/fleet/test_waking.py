import subprocess
from dataclasses import replace

import pytest
import redis
from celery import Celery
from kombu import Connection
from kombu.exceptions import OperationalError
from pydantic import SecretStr

from nightbench_schemas.broker import celery_settings, queue_name
from nightbench_schemas.errors import NightbenchError
from nightbench_service.fleet.waking import Waker, broker_url
from tests.support.servers import Redis, require, sqlite_only


def test_any_testbed_has_a_plain_queue_of_its_own():
    testbeds = ["NVIDIA H200", "nvidia-h200", "../a\x06\x16*", "昇腾 910B", "摩尔", "x" * 200]
    names = [queue_name(testbed) for testbed in testbeds]
    assert len(set(names)) == len(names)
    assert all(len(name) < 70 and name.isascii() and name.replace(".", "").replace("-", "").isalnum() for name in names)


@pytest.mark.parametrize(
    "url",
    [
        "amqp://:hunter2@host",
        "redis://:hunter2/@host:6379/0",
        "redis://:hunter2#@host",
        "rediss://:hunter2;x@host",
        "rediss://:hunter2@host?ssl_cert_reqs=yes",
        "hunter2",
    ],
)
def test_a_wrong_broker_address_is_refused_without_showing_it(url):
    with pytest.raises(NightbenchError, match="NIGHTBENCH_BROKER_URL") as refusal:
        celery_settings(url)
    assert "hunter2" not in str(refusal.value)


def test_messages_are_sent_again_and_never_pile_up(fleet, service):
    def take_all():
        with Connection(broker_url(service.config)) as connection:
            return connection.default_channel.queue_purge(queue_name(fleet.testbed))

    waker = Waker()
    fleet.queue(shards=3)
    waker(service)
    assert take_all() == 3
    waker(service)
    assert take_all() == 0
    for _ in range(3):
        fleet.backdate("woken_at")
        waker(service)
    assert take_all() == 3


@sqlite_only
def test_a_broker_that_is_down_is_logged_once_and_waited_for(fleet, service, redis_server, caplog):
    service = replace(service, config=service.config.model_copy(update={"broker_url": SecretStr(redis_server.url)}))
    waker = Waker()
    redis_server.stop()
    fleet.queue()
    waker(service)
    waker(service)
    assert caplog.text.count("the broker cannot be reached") == 1
    assert redis_server.password not in str([vars(record) for record in caplog.records])
    redis_server.start()
    waker(service)
    with redis.Redis.from_url(redis_server.url) as client:
        assert client.llen(queue_name(fleet.testbed)) == 1


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """Its certificate is self-signed, and good for 127.0.0.1 but not for the name localhost."""
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem"
    names = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([require("openssl"), *request.split(), *names], cwd=folder, check=True, capture_output=True)
    server = Redis(folder / "certificate.pem", folder / "key.pem")
    server.start()
    yield server
    server.stop()


def connect(url):
    with Celery(set_as_current=False) as app:
        app.conf.update(celery_settings(url))
        for connection in (app.connection_for_read(), app.connection_for_write()):
            with connection:
                connection.ensure_connection(max_retries=0)


def test_the_password_goes_only_to_a_broker_whose_certificate_and_name_are_right(tls_redis):
    def sign_ins():
        return client.info("commandstats").get("cmdstat_auth", {}), client.info("commandstats").get("cmdstat_hello", {})

    untrusted, misnamed = tls_redis.url.partition("?")[0], tls_redis.url.replace("127.0.0.1", "localhost")
    with redis.Redis.from_url(tls_redis.url) as client:
        before = sign_ins()
        for url, cause in ((untrusted, "self.signed"), (misnamed, "Hostname mismatch")):
            with pytest.raises(OperationalError, match=cause):
                connect(url)
        assert sign_ins() == before
        for url in (tls_redis.url, f"{untrusted}?ssl_cert_reqs=none"):
            connect(url)
        assert sign_ins() != before
