import pytest

from tests.support.nights import night


@pytest.mark.parametrize(
    ("accepted", "coding"), [("gzip, zstd", "zstd"), ("zstd;q=0, gzip;q=0.5", "gzip"), ("identity", None), ("br", None)]
)
def test_answers_are_compressed_as_the_client_accepts(api, accepted, coding):
    path = f"/api/v1/runs/{api.upload(night(1))}/report"

    response = api.http.get(path, headers={"Accept-Encoding": accepted})

    assert response.headers.get("content-encoding") == coding
    assert response.headers["vary"] == "Accept-Encoding"
    assert (int(response.headers["content-length"]) < len(response.content) / 3) == bool(coding)
    assert len(response.json()["cases"]) == 16


@pytest.mark.parametrize("path", ["/api/v1/projects/kernels/runs", "/kernels/runs"])
def test_an_answer_is_not_sent_again_until_it_changes(api, path):
    api.upload(night(1))
    known = {"If-None-Match": f'"other", {api.http.get(path).headers["etag"]}'}

    same = api.http.get(path, headers=known)
    api.upload(night(2))

    assert (same.status_code, same.content) == (304, b"")
    assert api.http.get(path, headers=known).status_code == 200


def test_a_refusal_is_never_not_modified(api):
    assert api.http.get("/api/v1/runs/1", headers={"If-None-Match": "*"}).status_code == 404
