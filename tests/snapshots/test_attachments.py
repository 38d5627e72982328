import gzip

from nightbench_schemas.attachments import named_files
from nightbench_schemas.limits import Limits
from nightbench_snapshots.files import collect, unpack
from nightbench_snapshots.read import read_with_attachments
from tests.snapshots.helpers import case, files, suite, zipped


def test_a_case_names_a_file_by_any_part_of_its_path():
    stored = ["out/gemm.ptx", "ncu/gemm.ncu-rep", "ncu/add.ncu-rep", "core", "bf16"]
    given = {"attachment": "gemm.ptx, core", "profile": "/ci/work/ncu/gemm.ncu-rep", "dtype": "bf16"}
    assert sorted(named_files(given, stored)) == ["core", "ncu/gemm.ncu-rep", "out/gemm.ptx"]


def test_attachments_are_listed_and_absent_ones_named():
    report = suite(case("a", attachment="a.ptx"), case("b", attachment="b.ptx"))
    snapshot, attachments = read_with_attachments(
        files({"t.xml": report, "a.ptx": "//", "p.ncu-rep": b"\0\xff"}), Limits()
    )
    assert attachments == ["a.ptx", "p.ncu-rep"]
    assert snapshot.summary().warnings == ["Cases name attachments that did not come with them: b.ptx."]


def test_what_is_set_aside_is_never_read():
    aside = {"nightbench-attachments/a/meta.json": "{", "nightbench-attachments/a/old.xml": suite(case("old"))}
    snapshot, attachments = read_with_attachments(files({"t.xml": suite(case()), **aside}), Limits())
    assert (snapshot.cases.id, attachments, snapshot.summary().warnings) == (["c::t"], list(aside), [])


def test_a_compressed_attachment_stays_as_it_is_even_if_cut_off(tmp_path):
    cut_off, trace = gzip.compress(b"{}" * 1000)[:-10], "nightbench-attachments/a/trace.json.gz"
    (tmp_path / "run.zip").write_bytes(zipped({"t.xml": suite(case(attachment="trace.json.gz")), trace: cut_off}))
    (tmp_path / "cpu.prof").write_bytes(cut_off)
    stored = unpack(collect(tmp_path))
    snapshot, attachments = read_with_attachments(stored, Limits())
    assert (snapshot.cases.id, snapshot.summary().warnings) == (["c::t"], [])
    assert [file.data for file in stored if file.name in attachments] == [cut_off, cut_off]


def test_namesakes_that_are_set_aside_stay_so():
    old = [files({"nightbench-attachments/a/old.xml": suite(case(name))})[0] for name in ("one", "other")]
    assert read_with_attachments([*files({"t.xml": suite(case())}), *old], Limits())[0].cases.id == ["c::t"]
