"""`nightbench delete`, and what an upload says when it creates a project."""

import io

import pytest

from nightbench import ServiceError
from nightbench_schemas.meta import Commit
from tests.client.helpers import meta_of_night, write_run


@pytest.fixture
def typing(monkeypatch):
    return lambda text: monkeypatch.setattr("sys.stdin", io.StringIO(text))


def test_nothing_is_deleted_until_its_name_is_typed(nightbench, client, project, store, typing):
    first, second, _ = store(1), store(2), store(3, branch="old")
    commands = {
        ("run", second.id): second.id,
        ("branch", "old"): "old",
        ("file", first.id, "meta.json"): "meta.json",
        ("project", project): project,
    }
    for command in commands:
        for answer, said in (("", "a script gives --yes"), ("yes\n", "that was not")):
            typing(answer)
            assert said in nightbench("delete", *command, status=2).err
    assert list(client.deletions(project)) == []

    for command, name in commands.items():
        typing(f" {name}\n")
        assert "It cannot be undone" in nightbench("delete", *command).out

    records = [one for one in nightbench("delete", "list", "--json").json["items"] if one["project"] == project]
    assert [(one["kind"], one["by"]) for one in records] == [(command[0], "admin") for command in reversed(commands)]
    with pytest.raises(ServiceError, match="no project"):
        client.project(project)


def test_a_script_deletes_a_file_and_hears_of_other_runs_that_have_it(nightbench, client, project, tmp_path):
    runs = []
    for number in (1, 2):
        folder = write_run(tmp_path / str(number), **meta_of_night(number))
        (folder / "logs").mkdir()
        (folder / "logs" / "a #1?.log").write_text("the same")
        runs.append(client.upload(project, folder).id)

    assert "it has " in nightbench("delete", "file", runs[0], "absent", "--yes", status=2).err
    assert f"same bytes: {runs[1]}" in nightbench("delete", "file", runs[0], "logs/a #1?.log", "--yes").err
    assert not [file for file in client.run(runs[0]).files if file.name.startswith("logs/")]
    assert "a #1?.log" in nightbench("delete", "list", "--project", project).out


@pytest.mark.parametrize("command", ["upload", "import"])
def test_an_upload_that_creates_a_project_says_so_once(nightbench, project, tmp_path, command):
    folder = write_run(tmp_path / "nights" / "1", **meta_of_night(1))
    source = folder if command == "upload" else folder.parent
    assert f"This created the project '{project}'. It is public" in nightbench(command, source).out
    assert "created" not in nightbench(command, source).out


def test_so_does_a_list_of_commits(client, project):
    told = []
    for _ in range(2):
        client.add_commits(project, [Commit(sha="a" * 40)], notify=told.append)
    assert len(told) == 1
    assert "It is public" in told[0]
