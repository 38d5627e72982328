"""Whatever a release offered to programs is still there. docs/compatibility.md says what that covers."""

import json
import sys

import pytest
from fastapi import APIRouter
from pydantic import create_model

from nightbench import Client
from nightbench.commands import show
from nightbench_schemas import meta
from nightbench_service.config import Config
from nightbench_web import app
from tests.promises import surface
from tests.promises.compare import broken_promises
from tests.support.shared_data import ROOT

RELEASES = {
    path.parent.name: json.loads(path.read_text()) for path in ROOT.glob("tests/fixtures/releases/*/surface.json")
}


def broken(part, release="0.1.0"):
    promised = RELEASES[release][part]
    present = surface.python(promised) if part == "python" else getattr(surface, part)()
    return broken_promises(promised, present)


@pytest.mark.parametrize(("release", "part"), [(name, part) for name in sorted(RELEASES) for part in RELEASES[name]])
def test_nothing_of_a_release_is_lost(release, part):
    assert broken(part, release) == []


def test_a_lost_flag_and_a_new_argument_are_noticed(monkeypatch):
    def changed(path: str, other: str, verbose: bool = False):
        pass

    monkeypatch.setattr(show, "show", changed)

    assert broken("commands") == ["lost: show › --json", "newly required: show › argument 2"]


def test_a_lost_page_is_noticed(monkeypatch):
    monkeypatch.setattr(app.digests, "router", APIRouter())

    assert broken("routes") == ["lost: GET /{}/digest"]


def test_a_lost_setting_is_noticed(monkeypatch):
    kept = {name: (field.annotation, field) for name, field in Config.model_fields.items() if name != "mail_from"}
    monkeypatch.setattr(surface, "ServiceConfig", create_model("Config", __config__=Config.model_config, **kept))

    assert broken("settings") == ["lost: service › NIGHTBENCH_MAIL_FROM"]


def test_lost_python_names_and_changed_parameters_are_noticed(monkeypatch):
    monkeypatch.delattr(Client, "undo")
    monkeypatch.setattr(Client, "commit", lambda self, sha, project, branch, depth=1: None)
    monkeypatch.delattr(meta, "Commit")
    monkeypatch.setitem(sys.modules, "nightbench_snapshots.write", None)

    assert broken("python") == [
        "lost: nightbench › Client › commit › () › project › position 1",
        "lost: nightbench › Client › commit › () › sha › position 2",
        "newly required: nightbench › Client › commit › () › branch",
        "lost: nightbench › Client › undo",
        "lost: nightbench_schemas.meta › Commit",
        "lost: nightbench_snapshots.write",
    ]


def route_with(model, name="Job", place="response 200"):
    return {"POST /jobs": {place: {"[]": {"$shapes": [f"${name}"]}}}, f"${name}": model}


JOB = {"id": {"(integer)": {}}, "state": {"(string)": {}, "= done": {}, "= failed": {}}}


@pytest.mark.parametrize(
    ("model", "lost"),
    [
        (JOB | {"note": {}}, []),
        (JOB | {"state": {"(string)": {}}}, []),
        ({"state": JOB["state"]}, ["id"]),
        (JOB | {"id": {"(string)": {}}}, ["id › (integer)"]),
        (JOB | {"state": {"(string)": {}, "= done": {}}}, ["state › = failed"]),
    ],
    ids=["added field", "any value", "lost field", "other type", "lost value"],
)
def test_a_model_is_compared_by_its_fields_whatever_its_name(model, lost):
    found = broken_promises(route_with(JOB), route_with(model, "Renamed"))

    assert found == [f"lost: POST /jobs › response 200 › [] › {name}" for name in lost]


@pytest.mark.parametrize(
    ("place", "expected"), [("body", ["newly required: POST /jobs › body › [] › id"]), ("response 200", [])]
)
def test_only_a_request_must_not_require_more(place, expected):
    assert (
        broken_promises(route_with(JOB, place=place), route_with(JOB | {"$required": ["id"]}, place=place)) == expected
    )


def test_a_model_may_hold_itself():
    tree = JOB | {"parent": {"$shapes": ["$Job"]}}

    assert broken_promises(route_with(tree), route_with(tree)) == []
