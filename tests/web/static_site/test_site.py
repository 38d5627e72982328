"""`nightbench site`, read back as files and in Chromium, from a sub-folder of a plain file server."""

import re
import shlex
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import lxml.html
import orjson
import pytest
import yaml
from playwright.sync_api import expect

from nightbench_schemas.errors import NightbenchError
from nightbench_snapshots.write import write_snapshot
from nightbench_web.commands.site import site as make_site
from nightbench_web.static_site import plan
from tests.support.browser import PHONE, Visitor
from tests.support.git import Repository
from tests.support.service import NIGHTBENCH, clean_environment
from tests.support.shared_data import ROOT
from tests.support.sweeps import sweep_night


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def limit_each_kind(monkeypatch, pages):
    """Keeps a copy small, since each page takes time."""
    make_kind = plan._Kind

    def limited(*fields):
        kind = make_kind(*fields)
        return replace(kind, most=min(kind.most, pages))

    monkeypatch.setattr(plan, "_Kind", limited)


def checked_pages(folder):
    """The site's pages by name. Every link, chart's link and asset must be one of its files, and nothing a form."""
    pages = {file.name: lxml.html.fromstring(file.read_text()) for file in folder.glob("*.html")}
    files = {file.name for file in folder.iterdir()}
    for name, root in pages.items():
        figures = map(orjson.loads, map(str, root.xpath("//script[@type='application/json']/text()")))
        charted = [link for figure in figures for trace in figure["data"] for link in trace.get("customdata", ())]
        for address in {*root.xpath("//@href | //@src"), *charted}:
            parts = urlsplit(address)
            assert not parts.netloc, (name, address)
            assert not parts.path or parts.path in files, (name, address)
        assert not root.xpath("//input | //select | //*[@id='injected'] | //@onclick"), name
        assert "Sign in" not in root.text_content(), name
    return pages


def test_the_real_nights_in_a_browser(site, tileops, chromium, tmp_path, monkeypatch):
    limit_each_kind(monkeypatch, 8)
    out = tmp_path / "user" / "tileops"
    make_site("tileops", out, url=site.url, runs=2, cases=3)
    checked_pages(out)
    with serving(tmp_path) as url, Visitor(chromium, url) as visitor:
        page = visitor.open("/user/tileops/")
        visitor.click(page.locator("a.title", has_text=re.compile(r"grouped_gemm_bench\[nt-fp16\].*21.9×")))
        expect(page.locator(".chart .legend")).to_contain_text("Noise band")
        visitor.click(page.get_by_role("link", name="Performance"))
        expect(page.locator(".chart.drawn")).to_have_count(2)
        visitor.click(page.locator("#ops tbody a").first)
        expect(page.locator(".chart .legend").first).to_contain_text("tileops")
        assert page.url.startswith(f"{url}/user/tileops/op-")


def test_from_a_store_with_users_markup(site, ids, tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTBENCH_DATA_DIR", site.variables["NIGHTBENCH_DATA_DIR"])
    (tmp_path / "CNAME").write_text("kernels.example")
    limit_each_kind(monkeypatch, 8)
    make_site("showcase", tmp_path, runs=3, cases=4)
    pages = checked_pages(tmp_path)
    assert {"index.html", "scorecard.html", "roofline.html", f"findings-{ids['odd']}.html"} <= set(pages)
    assert sum(name.startswith("case-") for name in pages) == 4
    assert not [name for name, root in pages.items() if "bench <i" in root.text_content()], "a worker's name"

    limit_each_kind(monkeypatch, 1)
    make_site("showcase", tmp_path, runs=1, cases=0)
    assert not [name for name in checked_pages(tmp_path) if name.startswith("case-")]
    assert (tmp_path / "CNAME").exists()


def test_a_private_project_and_another_site_are_refused(site, project, tmp_path, monkeypatch):
    site.api.call("PATCH", f"/projects/{project}", json={"private": True})
    for name, value in site.client_environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(NightbenchError, match="or it is private"):
        make_site(project, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    (tmp_path / "index.html").write_text("theirs")
    with pytest.raises(NightbenchError, match="holds another site"):
        make_site(project, tmp_path)


def test_a_file_that_is_not_the_copys_own_is_never_overwritten(site, project, tmp_path):
    (tmp_path / "logo.svg").write_text("theirs")
    (tmp_path / ".nojekyll").touch()
    with pytest.raises(NightbenchError, match=r"holds logo\.svg, which"):
        make_site(project, tmp_path, url=site.url)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"logo.svg": "theirs", ".nojekyll": ""}


def test_the_example_workflow_needs_no_service(chromium, tmp_path):
    workflow = yaml.safe_load((ROOT / "examples" / "workflows" / "site.yml").read_text())
    [command] = [step["run"] for step in workflow["jobs"]["build"]["steps"] if "nightbench site" in step.get("run", "")]
    repository = Repository(tmp_path / "kernels")
    repository.git("checkout", "--quiet", "-b", "benchmark-results")
    for number in (1, 2):
        write_snapshot(sweep_night(number), repository.path)
        repository.commit(f"Night {number}")
    arguments = [*NIGHTBENCH, *shlex.split(command)[1:], "--cases=2"]
    subprocess.run(arguments, cwd=repository.path, env=clean_environment(), check=True)
    assert {"runs-1.html", "runs-2.html"} <= set(checked_pages(repository.path / "site"))
    with serving(tmp_path) as url, Visitor(chromium, url, viewport=PHONE) as visitor:
        page = visitor.open("/kernels/site/scorecard.html")
        assert visitor.violations() == []
        visitor.click(page.get_by_role("link", name="gemm", exact=True))
        visitor.click(page.get_by_role("link", name="fp32"))
        expect(page.locator(".chart.drawn")).to_have_count(3)
        assert visitor.violations() == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
