"""A release's fixtures and migrations never change, or the tests that open them would prove nothing."""

import hashlib
from pathlib import Path

import pytest

from tests.fixtures.releases import make
from tests.support.shared_data import ROOT

LINES = Path(__file__).with_name("frozen.sha256").read_text().splitlines()
HASHES = {path: digest for digest, path in map(str.split, LINES)}


@pytest.mark.parametrize("path", HASHES)
def test_a_released_file_is_unchanged(path):
    assert hashlib.sha256((ROOT / path).read_bytes()).hexdigest() == HASHES[path]


def test_every_fixture_of_a_release_is_pinned():
    folders = ROOT.glob("tests/fixtures/releases/[0-9]*")
    fixtures = {str(path.relative_to(ROOT)) for folder in folders for path in make.files_of(folder)}

    assert fixtures - set(HASHES) == set()


def test_a_release_is_not_recorded_twice(tmp_path, monkeypatch):
    (tmp_path / "0.1.0").mkdir()
    monkeypatch.setattr(make, "__file__", str(tmp_path / "make.py"))
    monkeypatch.setattr(make, "version", lambda _: "0.1.0")

    with pytest.raises(SystemExit, match="fixtures never change"):
        make.main()
    assert list((tmp_path / "0.1.0").iterdir()) == []
