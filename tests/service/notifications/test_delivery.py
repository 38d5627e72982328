import logging
from dataclasses import replace
from datetime import timedelta
from threading import Thread

import pytest
from pydantic import SecretStr

from nightbench_service.db.tables.base import now
from nightbench_service.notifications.notices import Item, Notice, notice_of
from nightbench_service.notifications.slack import slack_text
from nightbench_service.notifications.tasks import PERIODIC_TASKS
from tests.service.notifications.helpers import PROJECT, deliver, deliver_waiting, waiting
from tests.support.nights import night
from tests.support.receivers import running_smtp, running_webhook
from tests.support.servers import free_port, sqlite_only, wait_until
from tests.support.service import make_token

ADDRESSES = f"{PROJECT}/addresses"


@pytest.fixture
def project(api):
    api.upload(night(0))


def add(api, address, kind="webhook"):
    return api.post(ADDRESSES, {"kind": kind, "address": address})["id"]


def test_only_admins_set_and_see_addresses(api, service, project, webhook):
    address = add(api, webhook.url)
    api.post("/projects", {"name": "other"})

    calls = [("GET", ""), ("POST", ""), ("DELETE", f"/{address}"), ("POST", f"/{address}/test")]
    for token in (None, make_token(service, "triage", "kernels"), make_token(service, "admin", "other")):
        for method, path in calls:
            body = {"kind": "webhook", "address": webhook.url}
            assert api.request(method, ADDRESSES + path, token, json=body).status_code == (403 if token else 401)
    assert api.request("DELETE", f"/projects/other/addresses/{address}").status_code == 404
    assert "s3cret" not in api.request("GET", PROJECT).text

    for status, kind, text in (
        (409, "webhook", webhook.url),
        (409, "email", "s3cret@example.com"),
        (422, "webhook", "file:///s3cret"),
        (422, "webhook", "http://127.0.0.1:s3cret"),
        (422, "email", "s3cret@example.com\nBcc: other@example.com"),
        (422, "email", "s3cret@example.com, other@example.com"),
    ):
        response = api.request("POST", ADDRESSES, json={"kind": kind, "address": text})
        assert (response.status_code, "s3cret" in response.text) == (status, False)

    api.post(f"{ADDRESSES}/{address}/test", None)
    deliver(service)
    [listed] = api.get(ADDRESSES)["items"]
    assert (listed["address"], bool(listed["delivered_at"])) == (webhook.url, True)
    assert webhook.texts == ["kernels: a test message. Findings will be announced here."]

    api.post(f"{ADDRESSES}/{address}/test", None)
    api.call("DELETE", f"{ADDRESSES}/{address}")
    add(api, webhook.url)
    deliver(service)
    assert len(webhook.texts) == 1


@sqlite_only
def test_each_address_is_retried_by_itself_and_is_in_no_log_or_error(api, service, project, webhook, caplog):
    caplog.set_level(logging.INFO)
    with running_webhook() as healthy:
        for url in (webhook.url, healthy.url, f"http://127.0.0.1:{free_port()}/s3cretPath"):
            add(api, url)
        webhook.answers += [(429, {"retry-after": "600"}), (307, {"location": healthy.url}), (500, {})]
        api.upload(night(1, failing=["relu"]))

        deliver(service)
        errors = [address["error"] for address in api.get(ADDRESSES)["items"]]
        assert errors == ["the webhook answered 429", None, "the webhook did not answer (ConnectError)"]
        assert max(message.due_at for message in waiting(service)) > now() + timedelta(seconds=500)
        assert "s3cret" not in str(waiting(service))
        for _ in range(12):
            deliver_waiting(service)

        assert (len(webhook.texts), len(healthy.texts), waiting(service)) == (1, 1, [])
    assert (len(webhook.deliveries), len(set(webhook.deliveries))) == (4, 1)
    assert api.get(ADDRESSES)["items"][0]["error"] is None
    assert ("address 3 of kernels" in caplog.text, "s3cret" in caplog.text) == (True, False)


@sqlite_only
def test_a_webhook_that_hangs_holds_up_no_upload(api, service, project, webhook):
    add(api, webhook.url)
    api.upload(night(1, failing=["relu"]))
    webhook.answering.clear()
    tasks = Thread(target=deliver, args=(service,))
    tasks.start()
    assert webhook.arrived.wait(60)

    api.upload(night(2, failing=["relu"]), imported=True)

    assert webhook.texts == []
    webhook.answering.set()
    tasks.join()
    assert len(webhook.texts) == 1


@sqlite_only
def test_mail_is_retried_and_sent_once_to_each_mailbox(api, service, project, caplog):
    with running_smtp() as smtp:
        config = service.config.model_copy(update={"smtp_url": SecretStr(smtp.url)})
        api.http.app.state.service = service = replace(service, config=config)
        for name in ("ada", "bo"):
            add(api, f"{name}@team.example", "email")
        smtp.refusals.append(451)
        api.upload(night(1, failing=["relu"]))

        deliver(service)
        assert api.get(ADDRESSES)["items"][0]["error"] == "the mail server refused the mailbox with 451"
        deliver_waiting(service)
        deliver_waiting(service)

    [finding] = api.get(f"{PROJECT}/findings")["items"]
    assert smtp.recipients == [message["To"] for message in smtp.messages] == ["bo@team.example", "ada@team.example"]
    assert smtp.messages[0]["Subject"].strip() == f"[kernels] Opened: {finding['title']}"
    assert finding["url"] in smtp.messages[0].get_content()
    assert "team.example" not in caplog.text


def test_users_text_stays_text_in_slack():
    title = "<!channel> <http://a.example|b> & *c* _d_ ~e~ `f` @here :tada: evil.com layer_norm\nnext"
    notice = Notice(project="kernels", summary="s", items=[Item(event="opened", title=title)])

    assert slack_text(notice).splitlines()[1] == (
        "• *Opened:* &lt;!channel&gt; `&lt;http://a.example|b&gt;` &amp; `*c*` `_d_` `~e~` `'f'` `@here` `:tada:`"
        " `evil.com` layer_norm next"
    )


def test_a_long_notice_counts_what_it_leaves_out():
    items = [Item(event="opened" if number < 25 else "closed", title=f"case {number}") for number in range(27)]

    lines = slack_text(notice_of("kernels", "H200", "main", items)).splitlines()

    assert (lines[0], len(lines), lines[-1]) == (
        "kernels: 25 findings opened, 2 closed on H200, main",
        22,
        "… and 7 more.",
    )


def test_hanging_webhooks_delay_no_other_address(api, service, webhook):
    [task] = [task for task in PERIODIC_TASKS if task.name == "webhooks"]
    for name in ("kernels", "other"):
        api.post("/projects", {"name": name})
    with running_webhook() as hanging:
        hanging.answering.clear()
        addresses = [*(("kernels", f"{hanging.url}{number}") for number in range(6)), ("kernels", webhook.url)]
        for name, url in [*addresses, ("other", webhook.url)]:
            added = api.post(f"/projects/{name}/addresses", {"kind": "webhook", "address": url})
            assert api.request("POST", f"/projects/{name}/addresses/{added['id']}/test").is_success

        task.run(service)

        wait_until(lambda: len(webhook.texts) == 2, "the webhook that answers")
        task.run(service)
        hanging.answering.set()
        task.finish(60)
    # One that had timed out first would still be waiting.
    assert (len(hanging.texts), waiting(service)) == (6, [])
