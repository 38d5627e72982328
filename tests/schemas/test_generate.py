import json
import runpy
from datetime import UTC, datetime

import jsonschema_rs
import pytest

from nightbench_schemas.meta import Commit, Meta
from nightbench_snapshots.write import write_snapshot
from tests.snapshots.helpers import SHA_A, SHA_B, built
from tests.support.judging import judge_all
from tests.support.shared_data import ROOT

FOLDER = ROOT / "schemas" / "json"


def validator(name):
    return jsonschema_rs.validator_for(json.loads((FOLDER / f"{name}.schema.json").read_text()), validate_formats=True)


def test_the_published_schemas_are_current():
    published = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    current = runpy.run_path(str(ROOT / "schemas" / "generate.py"))["schemas"]()
    assert [name for name in published | current if published.get(name) != current.get(name)] == [], (
        "run `python schemas/generate.py`"
    )


def test_what_we_write_fits_them(tmp_path):
    date = datetime(2026, 5, 1, tzinfo=UTC)
    base = built({"k_latency_ms": 1.0}, meta=Meta(commit=SHA_B))
    head = built({"k_latency_ms": 9.0}, meta=Meta(commit=SHA_A, date=date, environment={"gpu": "H200", "mig": False}))
    head.commits, head.incomplete = [Commit(sha=SHA_A, parents=[SHA_B], committed_at=date)], ["Cut short."]
    write_snapshot(head, tmp_path)
    meta = json.loads((tmp_path / "meta.json").read_text())
    validator("meta").validate(meta)
    assert meta.keys() <= json.loads((FOLDER / "meta.schema.json").read_text())["properties"].keys()
    validator("commits").validate(json.loads((tmp_path / "commits.json").read_text()))
    validator("summary").validate(head.summary().model_dump(mode="json"))
    validator("report").validate(judge_all([base, head]).model_dump(mode="json"))


@pytest.mark.parametrize(
    ("name", "content"),
    [("meta", {"commit": "main"}), ("commits", [{}]), ("summary", {}), ("report", {"status": "ok"})],
)
def test_they_refuse_what_is_wrong(name, content):
    assert not validator(name).is_valid(content)
