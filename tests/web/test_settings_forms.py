"""A project's settings, changed through their forms."""

import pytest

from nightbench_schemas.settings import ProjectSettings
from nightbench_web.form_schema import field_of, joined
from nightbench_web.settings_forms import PARTS
from tests.support.service import ADMIN_TOKEN
from tests.web.reading import Document, read, sign_in

FILLED = {
    "default_branch": "trunk",
    "keep_pull_request_days": 30,
    "verdicts": {
        "min_change": 0.02,
        "rules": [{"pattern": "*<b>gemm*", "sigmas": 5, "experimental": False}, {"pattern": "*"}],
        "metrics": {"a.b": {"unit": "J", "better": "higher"}, "plain": {}},
        "ceilings": {"My card": {"source": "measured", "cache_bytes": 5e7, "tflops": {"fp16": 989.5, "fp8": 1979}}},
    },
    "fleet": {
        "schedules": {"nightly": {"cron": "0 2 * * *", "testbed": "H200", "shards": 2, "queue": False}},
        "pull_requests": {"testbeds": ["H200, rack 1", "A100"]},
    },
    "release": {"matrix": [{"testbeds": ["H200"], "toolkits": ["12", "13.0"]}], "last": "abcdef12"},
    "github": {"repository": "org/kernels", "comment": False},
}
PAGES = ["schedules", *(f"settings?part={name}" for name in PARTS)]


class Settings:
    def __init__(self, site, http, project):
        self.api, self.http, self.project = site.api, http, project

    def form(self, page):
        return read(self.http, f"/{self.project}/admin/{page}").form("Save")

    def save(self, page, changes):
        return self.form(page).send(self.http, changes)

    def patch(self, settings):
        self.api.call("PATCH", f"/projects/{self.project}", json={"settings": settings})

    def stored(self):
        return self.api.get(f"/projects/{self.project}")["settings"]


@pytest.fixture
def settings(site, http, project):
    sign_in(http, ADMIN_TOKEN)
    settings = Settings(site, http, project)
    settings.patch(FILLED)
    return settings


def field_names(shape, name=""):
    if shape.kind == "object":
        return [found for key, member in shape.members.items() for found in field_names(member, joined(name, key))]
    if shape.has_entries:
        return field_names(shape.item, joined(name, 0, "" if shape.item.kind == "object" else "_value"))
    return [name]


def test_every_setting_has_a_field_and_saving_unchanged_forms_changes_nothing(settings):
    before, shown = settings.stored(), set()
    for page in PAGES:
        form = settings.form(page)
        shown |= form.values.keys()
        assert "Saved." in read(settings.http, form.send(settings.http).headers["location"]).text
    assert set(field_names(field_of(ProjectSettings))) - shown == set()
    assert settings.stored() == before


def test_entries_are_added_renamed_and_removed_and_a_blank_restores_the_default(settings):
    changes = {
        "verdicts.min_change": " ",
        "verdicts.rules.0._remove": "true",
        "verdicts.rules.2.pattern": "relu*",
        "verdicts.metrics.0._key": "energy",
        "verdicts.ceilings.0.source": "",
        "verdicts.ceilings.0.tflops.1._remove": "true",
    }
    assert settings.save("settings?part=verdicts", changes).status_code == 303
    verdicts = settings.stored()["verdicts"]
    assert verdicts["min_change"] is None
    assert [rule["pattern"] for rule in verdicts["rules"]] == ["*", "relu*"]
    assert verdicts["metrics"].keys() == {"energy", "plain"}
    assert verdicts["metrics"]["energy"]["unit"] == "J"
    assert verdicts["ceilings"]["My card"].items() >= {"source": "datasheet", "tflops": {"fp16": 989.5}}.items()


def test_hundreds_of_rules_fit_the_form(settings):
    rules = {
        f"verdicts.rules.{number}.{name}": "1" for number in range(400) for name in ("pattern", "sigmas", "min_change")
    }
    assert settings.save("settings?part=verdicts", rules).status_code == 303
    assert len(settings.stored()["verdicts"]["rules"]) == 400


def test_removing_the_last_schedule_leaves_the_other_settings_of_the_fleet(settings):
    settings.save("schedules", {"fleet.schedules.0._remove": "true"})
    fleet = settings.stored()["fleet"]
    assert (fleet["schedules"], fleet["pull_requests"]["testbeds"]) == ({}, ["H200, rack 1", "A100"])


@pytest.mark.parametrize(
    ("page", "changes", "faults"),
    [
        (
            "settings?part=verdicts",
            {"verdicts.rules.0._remove": "true", "verdicts.rules.1.sigmas": "-1", "verdicts.min_change": "nan"},
            {"verdicts.rules.1.sigmas": "greater than 0", "verdicts.min_change": "finite number"},
        ),
        (
            "schedules",
            {"fleet.schedules.1._key": "weekly", "fleet.schedules.1.cron": "0 0 30 2 *"},
            {"fleet.schedules.1.cron": "cron expression that falls due", "fleet.schedules.1.testbed": "filled in"},
        ),
        ("schedules", {"fleet.schedules.1._key": "nightly"}, {"fleet.schedules.1._key": "entry has this name"}),
        ("schedules", {"fleet.schedules.0._key": "a\x00"}, {"fleet.schedules.0._key": "one line"}),
        ("schedules", {"fleet.schedules.0.suites": "ok\r\nnot ok"}, {"fleet.schedules.0.suites": "suite's name"}),
        ("settings", {"keep_pull_request_days": "a week"}, {"keep_pull_request_days": "valid integer"}),
        ("settings?part=github", {"github.repository": "kernels"}, {"github.repository": "owner/name"}),
    ],
)
def test_each_cause_stands_beside_its_field(settings, page, changes, faults):
    before = settings.stored()
    form = Document(settings.save(page, changes), 422).form("Save")
    assert form.faults.keys() == faults.keys()
    assert all(cause in form.faults[name] for name, cause in faults.items()), form.faults
    assert settings.stored() == before


def test_a_change_made_meanwhile_is_replaced_only_after_a_warning(settings):
    form = settings.form("settings?part=github")
    settings.patch({"github": {"label": "theirs"}})
    refused = Document(form.send(settings.http, {"github.label": "mine"}), 409)
    assert "Somebody has changed these settings" in refused.text
    assert settings.stored()["github"]["label"] == "theirs"
    refused.form("Save").send(settings.http)
    assert settings.stored()["github"]["label"] == "mine"
