import json

import pytest

from nightbench_runners.worker.devices import Slot, cards_of, find_slots, locked, name_testbed
from nightbench_runners.worker.settings import Settings, Source, find_broker, parse_sources
from nightbench_schemas.errors import NightbenchError
from tests.support.service import clean_environment


def test_sources_are_addresses_or_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parse_sources(["a=https://example.com/a.git?x=1#python", "b=git@example.com:b.git", "c=."]) == {
        "a": Source("https://example.com/a.git?x=1", "python"),
        "b": Source("git@example.com:b.git"),
        "c": Source(str(tmp_path)),
    }


@pytest.mark.parametrize(
    "entries",
    [
        ["https://me:hunter2@example.com/a"],
        ["a="],
        ["a=--upload-pack=x"],
        ["../a=."],
        ["a=.#../up"],
        ["a=.", "a=."],
        ["a=/absent"],
    ],
)
def test_a_wrong_source_is_refused_without_showing_a_password(entries):
    with pytest.raises(NightbenchError, match="--allow") as refusal:
        parse_sources(entries)
    assert "hunter2" not in str(refusal.value)


def test_jobs_inherit_no_secret_under_any_name(tmp_path, monkeypatch):
    hidden = {
        "NIGHTBENCH_TOKEN": "the-workers-own",
        "NIGHTBENCH_URL": "http://service",
        "CELERY_BROKER_URL": "redis://other",
        "COPY": "Bearer the-workers-own",
        "REDISCLI_AUTH": "hunter/2",
        "GH": "clone-key",
        "GITHUB_TOKEN": "x",
        "SSH_AUTH_SOCK": "/tmp/agent",
    }
    shown = {"HF_TOKEN": "asked-for", "TOKENIZERS_PARALLELISM": "0", "NIGHTBENCH_IMAGE_DIGEST": "sha256:1"}
    for name, value in (hidden | shown).items():
        monkeypatch.setenv(name, value)
    sources = {"a": Source("https://me:clone-key@example.com/a")}
    variables = Settings(
        sources, False, True, tmp_path, "redis://:hunter%2F2@redis", ["HF_TOKEN", "COPY"]
    ).job_variables()
    assert {name: variables[name] for name in hidden | shown if name in variables} == shown


def test_without_a_broker_or_a_service_beside_it_a_worker_says_so(tmp_path, monkeypatch):
    monkeypatch.delenv("NIGHTBENCH_BROKER_URL", raising=False)
    monkeypatch.setenv("NIGHTBENCH_DATA_DIR", str(tmp_path / "absent"))
    with pytest.raises(NightbenchError, match="NIGHTBENCH_BROKER_URL"):
        find_broker()


def test_devices_are_chosen_by_index_or_uuid_and_must_be_alike(tmp_path):
    cards = [{"vendor": "other", "environment": {"gpu": model, "gpu_uuid": uuid}} for model, uuid in ("Ax", "By")]
    (tmp_path / "cards.json").write_text(json.dumps({"devices": cards}))
    given = clean_environment(), f"cat {tmp_path / 'cards.json'}"
    slots = find_slots([], *given)
    assert slots == [Slot("0", "A", "x"), Slot("1", "B", "y")]
    assert (name_testbed(slots[1:], None), name_testbed(slots[1:], "rig")) == ("B", "rig")
    with pytest.raises(NightbenchError, match="a worker for each"):
        name_testbed(slots, "rig")
    with pytest.raises(NightbenchError, match="'y' is named twice"):
        find_slots(["1", "y"], *given)
    (group,) = find_slots(["x,1"], *given)
    assert (group.device, cards_of([group])) == ("0,1", slots)
    with pytest.raises(NightbenchError, match="a worker for each"):
        name_testbed([group], None)


def test_a_lock_keeps_a_second_worker_out_until_it_is_let_go(tmp_path):
    for _ in range(2):
        with (
            locked(tmp_path / "lock", ""),
            pytest.raises(NightbenchError, match="taken"),
            locked(tmp_path / "lock", "taken"),
        ):
            pass
