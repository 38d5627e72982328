"""Real Chromium, watched for console errors and outside requests, and axe-core to check what it shows."""

import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.servers import require
from tests.support.shared_data import ROOT

AXE_VERSION = "4.14.1"
DESKTOP, PHONE = {"width": 1360, "height": 900}, {"width": 375, "height": 740}
LAPTOP = {"width": 1100, "height": 800}


@contextmanager
def running_chromium():
    """Playwright keeps an event loop in this thread while it runs, so a fixture holds it for one module only."""
    program = require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@cache
def axe_source():
    """axe-core's script, fetched from the npm registry once and kept in a folder that git ignores."""
    script = ROOT / ".axe_cache" / f"axe-{AXE_VERSION}.min.js"
    if not script.exists():
        script.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=script.parent) as folder:
            subprocess.run([require("npm"), "pack", "--silent", f"axe-core@{AXE_VERSION}"], cwd=folder, check=True)
            fetched = Path(folder, script.name)
            with tarfile.open(next(Path(folder).glob("*.tgz"))) as package, fetched.open("wb") as file:
                shutil.copyfileobj(package.extractfile("package/axe.min.js"), file)
            # Another test process may be fetching it too, so it appears whole or not at all.
            fetched.replace(script)
    return script.read_text()


class Visitor:
    """One person's browser. `faults` gathers console errors, dialogs, and requests to any other address."""

    def __init__(self, browser, url, **options):
        self.url, self.faults = url, []
        self.context = browser.new_context(base_url=url, **{"viewport": DESKTOP} | options)
        self.context.set_default_timeout(60_000)
        self.page = self.context.new_page()
        self.page.on("console", lambda said: said.type in ("error", "warning") and self.faults.append(said.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        self.context.on("request", lambda sent: sent.url.startswith(f"{url}/") or self.faults.append(sent.url))

    def open(self, path):
        self.page.goto(path)
        return self.drawn()

    def drawn(self):
        """The page, once it has loaded and its charts stand."""
        self.page.wait_for_load_state()
        self.page.locator(".chart:not(.drawn)").first.wait_for(state="detached")
        return self.page

    def resize(self, size):
        """The page, once its tables and charts have been fitted to a screen of this size."""
        self.page.set_viewport_size(size)
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return self.drawn()

    def cut_off(self):
        """What is clipped, sticks out or is written over on the open page."""
        return self.page.evaluate(Path(__file__).with_name("cut_off.js").read_text())

    def click(self, locator):
        """Clicks something that leads to a page, and waits for that."""
        with self.page.expect_navigation():
            locator.click()
        return self.drawn()

    def sign_in(self, token):
        """From whichever page is open, and back to it."""
        self.click(self.page.get_by_role("navigation", name="Site").get_by_role("link", name="Sign in"))
        self.page.get_by_label("Token").fill(token)
        return self.click(self.page.get_by_role("button", name="Sign in"))

    def violations(self):
        """What axe-core finds serious or critical on the open page."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(axe_source())
        found = self.page.evaluate("axe.run({resultTypes: ['violations']}).then(result => result.violations)")
        return [
            f"{rule['id']}: {node['html'][:200]}: {node['failureSummary']}"
            for rule in found
            if rule["impact"] in ("serious", "critical")
            for node in rule["nodes"][:3]
        ]

    def check_looks(self):
        """Fails if the open page is cut off on a phone, or axe-core objects to it there or on a desktop."""
        self.resize(PHONE)
        assert (self.cut_off(), self.violations()) == ([], [])
        self.resize(DESKTOP)
        assert self.violations() == []

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        self.context.close()
        assert error or not self.faults, self.faults
