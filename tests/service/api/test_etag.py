import pytest

from tests.support.nights import night


@pytest.mark.parametrize("path", ["/api/v1/projects/kernels/runs", "/kernels/runs"])
def test_an_answer_is_not_sent_again_until_it_changes(api, path):
    api.upload(night(1))
    known = {"If-None-Match": f'"other", {api.http.get(path).headers["etag"]}'}

    same = api.http.get(path, headers=known)
    api.upload(night(2))

    assert (same.status_code, same.content) == (304, b"")
    assert same.headers["vary"] == "Accept-Encoding"
    assert api.http.get(path, headers=known).status_code == 200


def test_a_refusal_is_never_not_modified(api):
    assert api.http.get("/api/v1/runs/1", headers={"If-None-Match": "*"}).status_code == 404
