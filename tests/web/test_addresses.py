from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightbench_schemas.settings import ProjectSettings
from nightbench_service.links import Links
from nightbench_service.projects import StoredProject
from nightbench_web.addresses import Addresses, web_url, with_query


def addresses(repository=None, root="https://bench.example"):
    project = StoredProject(1, "kernels", False, ProjectSettings(repository_url=repository), datetime.now(UTC))
    return Addresses(Links(root), project)


@pytest.mark.parametrize(
    ("repository", "commit", "pull"),
    [
        (None, "/kernels/commits/abcd", None),
        ("https://github.com/o/k.git", "https://github.com/o/k/commit/abcd", "https://github.com/o/k/pull/7"),
        ("https://gitlab.com/o/k/", "https://gitlab.com/o/k/commit/abcd", "https://gitlab.com/o/k/-/merge_requests/7"),
    ],
)
def test_commits_and_pull_requests_lead_to_the_repository(repository, commit, pull):
    assert (addresses(repository).commit("abcd"), addresses(repository).pull_in_repository(7)) == (commit, pull)


def test_a_public_address_with_a_path_is_kept():
    url = addresses(root="https://example.com/bench/")
    assert (url.run(3, q="a b", op=None), url.api("/runs/3")) == ("/bench/kernels/runs/3?q=a+b", "/bench/api/v1/runs/3")
    assert url.absolute(url.page()) == "https://example.com/bench/kernels"


@pytest.mark.parametrize("url", ["javascript:alert(1)", " https://a", "data:text/html,x", "//a", "ftp://a", None])
def test_only_web_addresses_are_links(url):
    assert web_url(url) is None


@given(st.text(), st.lists(st.text() | st.integers()))
def test_a_query_is_encoded_as_the_standard_library_does(text, values):
    expected = urlencode({"id": f"{text} ", text + "=": values}, doseq=True)
    assert with_query("/p", **{"id": f"{text} ", text + "=": values, "unset": None}) == f"/p?{expected}"
