from tests.snapshots.helpers import case, suite
from tests.web.reading import read


def test_a_run_lists_its_attachments_and_a_case_those_that_it_names(site, http, project, tmp_path):
    (tmp_path / "results.xml").write_text(suite(case("a", attachment="a.ptx"), case("b")))
    for name in ("a.ptx", "all.ncu-rep"):
        (tmp_path / name).write_text(name)
    run = site.api.upload(tmp_path, project)

    def downloads(path, **query):
        return [http.get(link).text for link in read(http, path, **query).links if link.endswith((".ptx", ".ncu-rep"))]

    assert sorted(downloads(f"/{project}/runs/{run}")) == ["a.ptx", "all.ncu-rep"]
    assert [downloads(f"/{project}/case", id=name) for name in ("c::a", "c::b")] == [["a.ptx"], []]
