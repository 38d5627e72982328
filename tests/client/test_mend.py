from nightbench_schemas.meta import Commit


def test_a_run_gets_another_date(nightbench, client, store):
    run = store(1)

    assert "2025-05-06 07:08" in nightbench("mend", "date", run.id, "2025-05-06T07:08:00Z").out
    assert client.run(run.id).date.year == 2025
    assert "soon" in nightbench("mend", "date", run.id, "soon", status=2).err


def test_the_graph_takes_the_parents_of_a_checkout(nightbench, client, project, repo, monkeypatch):
    assert "no commit" in nightbench("mend", "ancestry", status=2).err
    first, second = (repo.commit(name, {f"{name}.py": ""}) for name in ("first", "second"))
    client.add_commits(project, [Commit(sha=first, parents=[second]), Commit(sha=second)])
    monkeypatch.chdir(repo.path)

    nightbench("mend", "ancestry")

    assert [client.commit(project, sha).parents for sha in (first, second)] == [[], [first]]
