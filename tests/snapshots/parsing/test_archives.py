import gzip
import zipfile

import pytest

from nightbench_schemas.limits import Limits
from nightbench_snapshots.errors import LimitError, SnapshotError
from nightbench_snapshots.files import unpack
from tests.snapshots.helpers import files, tarred, zipped

CONTENTS = {"meta.json": "{}", "out/bench.xml": "<testsuites/>" * 100}
PACKERS = {
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda contents: gzip.compress(tarred(contents)),
    "tar.gz.zip": lambda contents: zipped({"inner.tgz": gzip.compress(tarred(contents))}),
}
every_packer = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


@every_packer
def test_archives_are_recognised_by_content(pack):
    assert unpack(files({"artifact": pack({**CONTENTS, "__MACOSX/._meta.json": "junk"})})) == files(CONTENTS)


def test_gzip_keeps_the_name_without_its_suffix():
    assert unpack(files({"a/bench.xml.gz": gzip.compress(b"1") + gzip.compress(b"2")})) == files({"a/bench.xml": "12"})


@every_packer
@pytest.mark.parametrize("path", ["../x.xml", "a/../../x.xml", "/etc/x.xml", "..\\x.xml", "C:\\x.xml"])
def test_a_path_that_escapes_is_refused(pack, path):
    with pytest.raises(SnapshotError, match="leads outside the archive"):
        unpack(files({"artifact": pack({path: "x"})}))


def test_links_are_never_followed():
    assert unpack(files({"a.tar": tarred(CONTENTS, [("out/link.json", "../meta.json")])})) == files(CONTENTS)
    with pytest.raises(SnapshotError, match=r"a\.tar: .* leads outside"):
        unpack(files({"a.tar": tarred(CONTENTS, [("link.json", "../elsewhere")])}))


@pytest.mark.parametrize("pack", [zipped, tarred, PACKERS["tar.gz"], lambda contents: gzip.compress(contents["a.log"])])
def test_the_size_limit_applies_to_what_is_unpacked(pack):
    archive = files({"artifact": pack({"a.log": b"x" * 100_000})})
    assert len(unpack(archive, Limits(max_bytes=100_000))) == 1
    with pytest.raises(LimitError, match=r"artifact.*99,999 bytes after unpacking"):
        unpack(archive, Limits(max_bytes=99_999))


def test_the_size_limit_is_shared_by_all_files():
    with pytest.raises(LimitError, match="max_bytes"):
        unpack(files({"a.log": "x" * 600, "b.zip": zipped({"b.log": "x" * 600})}), Limits(max_bytes=1000))


@every_packer
def test_too_many_members(pack):
    with pytest.raises(LimitError, match="max_files"):
        unpack(files({"artifact": pack({f"{index}.log": "" for index in range(30)})}), Limits(max_files=10))


def test_archives_nested_too_deep():
    data = b"x"
    for _ in range(5):
        data = gzip.compress(data)
    with pytest.raises(LimitError, match="nested more than 4 deep"):
        unpack(files({"a.gz": data}))


@every_packer
def test_a_cut_off_archive_is_refused(pack):
    data = pack(CONTENTS)
    with pytest.raises(SnapshotError, match="artifact: the archive is damaged or cut off"):
        unpack(files({"artifact": data[: min(len(data) - 10, 2000)]}))


def test_a_tar_cut_between_two_files_does_not_lose_the_second_silently():
    with pytest.raises(SnapshotError, match="its end is missing"):
        unpack(files({"a.tar": tarred(CONTENTS)[:1024]}))


def test_a_huge_tar_header_is_refused():
    with pytest.raises(SnapshotError, match="header is too large"):
        unpack(files({"a.tar": tarred({"n" * 2**21: "x"})}))


def test_a_zip_whose_contents_do_not_match_their_checksum():
    data = zipped({"a.log": "correct"}, zipfile.ZIP_STORED).replace(b"correct", b"corrupt")
    with pytest.raises(SnapshotError, match="damaged"):
        unpack(files({"a.zip": data}))


def test_a_zip_method_that_cannot_be_bounded():
    with pytest.raises(SnapshotError, match="not compressed with deflate"):
        unpack(files({"a.zip": zipped(CONTENTS, zipfile.ZIP_BZIP2)}))
