import pytest

from tests.snapshots.helpers import case, read, suite

REPORT = suite(case("größe µs"))


@pytest.mark.parametrize(
    ("encoding", "declared"),
    [
        ("utf-8-sig", "UTF-8"),
        ("utf-16", "UTF-16"),
        ("utf-16", "UTF-8"),
        ("utf-16-le", "UTF-16"),
        ("utf-16-be", "UTF-16"),
        ("utf-32", "UTF-32"),
        ("utf-8", "UTF-16"),
        ("utf-8", "ISO-8859-1"),
        ("utf-8", "no-such-encoding"),
        ("latin-1", "ISO-8859-1"),
        ("cp850", "IBM850"),
        ("gb18030", "GB18030"),
    ],
)
def test_encodings_are_read_without_a_warning(encoding, declared):
    snapshot = read({"r.xml": f'<?xml version="1.0" encoding="{declared}"?>{REPORT}'.encode(encoding)})
    assert snapshot.cases.id == ["c::größe µs"]
    assert snapshot.warnings == []


@pytest.mark.parametrize("declaration", ["", '<?xml version="1.0" encoding="zlib"?>'])
def test_a_guessed_encoding_is_named(declaration):
    snapshot = read({"r.xml": (declaration + REPORT).encode("cp1252")})
    assert snapshot.cases.id == ["c::größe µs"]
    assert snapshot.warnings == ["r.xml: it is not UTF-8, and was read as Windows-1252."]


def test_binary_output_does_not_spoil_the_utf8_around_it():
    snapshot = read({"r.xml": suite(case("größe", "<failure>@@</failure>")).encode().replace(b"@@", b"\xff\xfe")})
    assert snapshot.cases.id == ["c::größe"]
    assert snapshot.warnings == ["r.xml: some bytes are not UTF-8, and were replaced."]


def test_json_from_powershell():
    assert read({"meta.json": '{"note": "größe"}\r\n'.encode("utf-16")}).meta.note == "größe"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_that_is_cut_within_a_character_keeps_its_earlier_cases(encoding):
    data = suite(case("größe") + case("µs")).encode(encoding)
    snapshot = read({"r.xml": data[: data.rindex("µ".encode(encoding)[-2:]) + 1]})
    assert snapshot.cases.id == ["c::größe"]
    assert snapshot.incomplete
