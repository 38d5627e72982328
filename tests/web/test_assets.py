import subprocess
import sys
import zipfile

from tests.support.shared_data import ROOT
from tests.web.reading import read


def test_plotly_comes_from_its_package_compressed_and_is_kept(http, ids):
    [address] = read(http, "/showcase/roofline").root.xpath("//script[contains(@src, 'plotly')]/@src")
    response = http.get(address)
    assert "plotly.js v" in response.text[:100]
    assert response.headers["content-encoding"] == "gzip"
    assert "immutable" in response.headers["cache-control"]


def test_a_client_that_refuses_gzip_does_not_get_it(http):
    response = http.get("/static/base.css", headers={"Accept-Encoding": "gzip;q=0"})
    assert (response.headers.get("content-encoding"), response.headers["vary"]) == (None, "Accept-Encoding")


def test_an_address_without_the_files_hash_is_not_kept(http):
    response = http.get("/static/base.css?v=older", headers={"Accept-Encoding": "identity"})
    assert response.headers["cache-control"] == "no-cache"
    assert response.headers["content-type"].startswith("text/css")
    assert "content-encoding" not in response.headers


def test_only_the_static_folder_is_served(http):
    assert {http.get(f"/static/{name}").status_code for name in ("app.py", "..%2Fapp.py", "%00")} == {404}


def test_the_wheel_holds_every_template_and_static_file(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    web = ROOT / "web"
    files = [path for folder in ("templates", "static") for path in web.glob(f"nightbench_web/{folder}/**/*.*")]
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert files
        assert {path.relative_to(web).as_posix() for path in files} <= set(wheel.namelist())
