import os

import pytest

from nightbench_schemas.limits import Limits
from nightbench_snapshots.errors import LimitError, SnapshotError
from nightbench_snapshots.files import SnapshotFile, collect, unpack
from tests.snapshots.helpers import files, zipped


def names(found):
    return [file.name for file in found]


def test_a_folder_gives_its_files_and_names_those_that_it_leaves_out(tmp_path):
    taken = ("b.XML", "gemm.ptx", "logs/a.log", "model.pt", "more.zip")
    for name in (*taken, "b.xml.1", "b.xml.bak", ".hidden.xml", ".git/x.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    os.mkfifo(tmp_path / "pipe.log")
    notes = []
    assert collect(tmp_path, left_out=notes.append) == files({name: name for name in taken})
    assert sorted(note.partition(", as ")[2] for note in notes) == [
        "they are hidden or backup files: .git, .hidden.xml, b.xml.1, b.xml.bak.",
        "they are not plain files inside it: pipe.log.",
    ]


def test_attachments_that_do_not_fit_are_named_and_cost_no_results(tmp_path):
    for name, size in {"a.xml": 40, "b.csv": 20, "small.ptx": 10, "core": 500}.items():
        (tmp_path / name).write_text("x" * size)
    notes = []
    assert names(collect(tmp_path, Limits(max_bytes=100), notes.append)) == ["a.xml", "b.csv", "small.ptx"]
    assert notes == [f"Left out of {tmp_path}, as there is no room for them within the limits: core."]


def test_a_checkpoint_is_not_opened_though_it_is_a_zip():
    given = files({"model.pt": zipped({"data.pkl": "x"})})
    assert unpack(given) == unpack(files({"all.zip": zipped({"model.pt": given[0].data})})) == given


def test_a_named_file_is_taken_whatever_it_is_called(tmp_path):
    (tmp_path / "report").write_text("x")
    assert collect(tmp_path / "report") == files({"report": "x"})


def test_a_link_out_of_the_folder_is_not_followed(tmp_path):
    (tmp_path / "private.json").write_text("{}")
    (folder := tmp_path / "snapshot").mkdir()
    (folder / "own.xml").write_text("x")
    (folder / "out.json").symlink_to(tmp_path / "private.json")
    (folder / "in.xml").symlink_to("own.xml")
    (folder / "loop").symlink_to(folder)
    assert names(collect(folder)) == ["in.xml", "own.xml"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(SnapshotError, match="nowhere: No such file"):
        collect(tmp_path / "nowhere")


def test_a_folder_beyond_the_limits_is_refused(tmp_path):
    for name in ("a.log", "b.log"):
        (tmp_path / name).write_text("x" * 60)
    assert len(collect(tmp_path, Limits(max_bytes=120, max_files=2))) == 2
    with pytest.raises(LimitError, match=r"\.log: .* 119 bytes"):
        collect(tmp_path, Limits(max_bytes=119))
    with pytest.raises(LimitError, match="max_files"):
        collect(tmp_path, Limits(max_files=1))


@pytest.mark.parametrize(
    ("given", "safe"),
    [
        ("../../a.xml", "a.xml"),
        ("/tmp/./a.xml", "tmp/a.xml"),
        ("C:\\ci\\a.xml", "ci/a.xml"),
        ("a\r\n\0\udc80.xml", "a____.xml"),
        ("", "unnamed"),
        ("é" * 500 + ".xml", "é" * 98 + ".xml"),
        ("d/" * 1000 + "a.xml", "d/" * 49 + "a.xml"),
    ],
    ids=range(7),
)
def test_names_are_made_safe(given, safe):
    assert names(unpack([SnapshotFile(given, b"x")])) == [safe]


def test_clashing_names_keep_their_last_part_in_any_order():
    given = [SnapshotFile("meta.json", data) for data in (b"1", b"2", b"2", b"3")]
    given += files({"2/meta.json": "4", "logs": "5", "logs/a.log": "6"})
    found = unpack(given)
    assert names(found) == ["2/meta.json", "3/logs", "4/meta.json", "5/meta.json", "logs/a.log", "meta.json"]
    assert unpack(given[::-1]) == found
    assert unpack(found) == found
