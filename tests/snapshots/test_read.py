import gzip

import pytest

from nightbench_snapshots.errors import LimitError, SnapshotError
from nightbench_snapshots.files import SnapshotFile
from nightbench_snapshots.packed import pack
from nightbench_snapshots.read import read_files
from tests.snapshots.helpers import SHA_A, SHA_B, case, files, google, properties, read, readings, suite, zipped

TESTS = {"test_results.xml": suite(case())}
ROW = {"name": "BM", "real_time": 1, "time_unit": "ms"}


def test_files_are_recognised_by_content_in_any_order():
    contents = {"a.txt": suite(case()), "b.out": google(ROW), "c.zip": zipped({"meta.json": {"commit": SHA_A}})}
    contents |= {"d.gz": gzip.compress(b'<coverage line-rate="0.5"/>'), "e.log": '{"benchmarks": 1}\n{"level": 2}\n'}
    snapshot = read(contents)
    summary = snapshot.summary()
    assert (summary.tests.total, summary.benchmarks.total, summary.coverage.line_rate) == (1, 1, 0.5)
    assert (snapshot.meta.commit, summary.warnings) == (SHA_A, [])
    assert pack(read_files(files(contents)[::-1])) == pack(snapshot)


@pytest.mark.parametrize("contents", [{}, {"meta.json": {}}, {"job.log": b"\xff\0 killed"}])
def test_no_results_is_not_an_error_but_says_so(contents):
    snapshot = read(contents)
    assert (len(snapshot.cases), snapshot.incomplete) == (0, ["The files hold no test or benchmark results."])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bench_results.xml", "", "the file is empty"),
        ("gpu.xml", b"\0" * 50, "the file is empty"),
        ("bench_results.xml", "<!DOCTYPE html><html>Not Found</html>", "its root element is <html>"),
        ("gpu.xml", "Segmentation fault", "it is not XML"),
        ("gpu.xml", '<?xml version="1.0" enc', "it is not XML"),
        ("gpu.xml", '<?xml version="1.0"?><testsu', "it is not XML"),
        ("bench.json", {"results": []}, "it is not the whole output of"),
        ("gemm.json", '{"context": {"date"', "it is not the whole output of"),
        ("artifact.zip", "<html>Not Found</html>", "it is not a gzip, zip or tar archive"),
        ("artifact.tar.xz", b"\xfd7zXZ\0", "it is not a gzip, zip or tar archive"),
        ("gemm.json", "", "the file is empty"),
    ],
)
def test_a_spoilt_result_file_is_refused_alone_and_makes_a_run_incomplete(name, content, cause):
    with pytest.raises(SnapshotError, match=f"{name}: {cause}"):
        read({name: content})
    (reason,) = read({**TESTS, name: content}).incomplete
    assert reason.startswith(f"{name}: {cause}")


@pytest.mark.parametrize(
    ("name", "content"), [("pom.xml", "<project/>"), ("nightbench-trace.json", {"traceEvents": []})]
)
def test_other_files_beside_the_results_are_only_named(name, content):
    snapshot = read({**TESTS, name: content})
    assert snapshot.incomplete == []
    assert snapshot.warnings[0].startswith(f"{name}: ")


def test_meta_json_outranks_the_xml_and_is_completed_from_it():
    said = properties({"gpu": "A100", "driver": "570.1", "subject": "k"})
    meta = read({"a.xml": suite(said, case()), "meta.json": {"gpu": "H200"}}).meta
    assert (meta.environment, meta.subject) == ({"gpu": "H200", "driver": "570.1"}, "k")


def test_metrics_declared_in_meta_json_stay_properties():
    meta = {"metrics": {"p99_latency_ms": {"unit": "ms", "better": "lower"}}}
    snapshot = read({"a.xml": suite(case(k_latency_ms=1, k_p99_latency_ms=2)), "meta.json": meta})
    assert (list(readings(snapshot)), snapshot.cases.properties) == (["k"], [{"k_p99_latency_ms": "2"}])


def test_cases_that_never_ran_make_the_run_incomplete():
    assert read({**TESTS, "meta.json": {"not_run": ["a", "b"]}}).incomplete == ["2 cases were collected and never ran."]


def test_a_folder_of_several_snapshots_is_not_one():
    with pytest.raises(SnapshotError, match=r"1/meta\.json and 2/meta\.json name different commits"):
        read({"1/meta.json": {"commit": SHA_A}, "2/meta.json": {"commit": SHA_B}})


def test_files_with_one_name_are_both_read():
    snapshot = read_files(SnapshotFile("results.xml", suite(case(name)).encode()) for name in "ab")
    assert sorted(snapshot.cases.id) == ["c::a", "c::b"]


def test_the_limit_on_cases_covers_all_files_and_formats():
    contents = {"a.xml": suite(case("a"), case("b", "<failure>testcase \0 testcase</failure>")), "b.json": google(ROW)}
    assert len(read(contents, max_cases=3).cases) == 3
    with pytest.raises(LimitError, match=r"a\.xml: there are more cases than the limit of 2"):
        read(contents, max_cases=2)
    with pytest.raises(LimitError, match=r"b\.json: there are more cases"):
        read({"b.json": google(ROW, {**ROW, "name": "other"})}, max_cases=1)


def test_a_picture_with_entities_of_its_own_does_not_refuse_the_results():
    picture = '<?xml version="1.0"?><!DOCTYPE svg [<!ENTITY ns "urn:x">]><svg xmlns="&ns;"/>'
    snapshot = read(TESTS | {"plot.svg": picture})
    assert (len(snapshot.cases), snapshot.warnings, snapshot.incomplete) == (1, [], [])
    with pytest.raises(SnapshotError, match="DTD"):
        read(TESTS | {"report.txt": '<!DOCTYPE x [<!ENTITY a "b">]><testsuite/>'})
