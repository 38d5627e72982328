import json

import pytest

from nightbench_service.maintenance.export import LEFT_OUT, SETTINGS_FILE
from nightbench_snapshots.files import collect
from tests.service.seed import all_runs, seed_runs
from tests.support.nights import night, sha
from tests.support.service import ADMIN_TOKEN, parts_of

OWN_TO_A_COPY = ("id", "url", "project", "received_at", "baseline_id", "files")


@pytest.fixture
def import_into(api, nightbench, monkeypatch):
    """The real `import`, with its requests answered in this process."""
    monkeypatch.setattr("httpx.Client._transport_for_url", lambda *_: api.http._transport)
    monkeypatch.setenv("NIGHTBENCH_URL", "http://testserver")
    monkeypatch.setenv("NIGHTBENCH_TOKEN", ADMIN_TOKEN)
    return lambda project: nightbench("import", "out", "--project", project)


def valid_runs(api, project):
    found = []
    for run in all_runs(api, project):
        if not run["invalid"]:
            detail = api.get(f"/runs/{run['id']}")
            facts = {name: value for name, value in detail.items() if name not in OWN_TO_A_COPY}
            report = api.get(f"/runs/{run['id']}/report")
            if run["commit"] is None:
                # This run has no date either, and keeps its place by gaining one, which its report then names.
                report = json.loads(json.dumps(report).replace(json.dumps(run["date"]), "null"))
            found.append((facts, report))
    return found


def test_import_reads_an_export_to_the_same_reports(api, database_url, nightbench, import_into, tmp_path):
    runs = seed_runs(api)
    api.post(f"/runs/{runs['night 2']}/triage", {"action": "invalidate"})
    api.upload(night(1), "other")

    status, output, _ = nightbench("export", "out", "--project", "kernels", database=database_url)
    assert (status, output.splitlines()[0]) == (0, "Exported 11 uploads and 2 lists of commits to out.")
    assert len(list((tmp_path / "out" / LEFT_OUT).iterdir())) == 2
    status, output, errors = import_into("copy")
    assert (status, errors) == (0, "")

    assert valid_runs(api, "copy") == valid_runs(api, "kernels")
    assert api.get(f"/projects/copy/commits/{sha(6)}")["paths"] == ["kernels/gemm.py"]
    files = [
        {(f["name"], f["sha256"]) for f in api.get(f"/runs/{all_runs(api, p)[0]['id']}")["files"]}
        for p in ("kernels", "copy")
    ]
    assert files[0] == files[1]
    assert {name for name, _ in files[1]} == {"report.junit", "logs/.core", "empty"}


def test_the_files_are_the_originals_and_the_default_branch_survives(
    api, database_url, nightbench, import_into, tmp_path
):
    api.post("/projects", {"name": "kernels", "settings": {"default_branch": "develop"}})
    api.upload(night(1), commit=sha("other"))
    (tmp_path / "out").mkdir()
    assert nightbench("export", "out", "--project", "kernels", database=database_url)[0] == 0

    folder = tmp_path / "out" / "2026-01-02T020000-run1-upload1"
    assert [(file.name, file.data) for file in collect(folder)] == [file for _, file in parts_of(night(1))]
    assert json.loads((tmp_path / "out" / SETTINGS_FILE).read_text()) == {"default_branch": "develop"}
    assert import_into("copy")[0] == 0
    assert [(run["commit"], run["branch"]) for run in all_runs(api, "copy")] == [(sha("other"), "develop")]

    status, _, errors = nightbench("export", "out", "--project", "kernels", database=database_url)
    assert (status, errors) == (2, "error: out: it exists and is not an empty folder\n")
    (folder / "upload.fields").write_text('{"pr": "many"}')
    status, _, errors = import_into("copy")
    assert status == 2
    assert "upload.fields: pr: Input should be a valid integer" in errors
