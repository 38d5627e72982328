"""Takes a screenshot of every page, on a desktop and on a phone, and names what is cut off.

python -m tests.web.screenshots                    the sample history and the tests' showcase
python -m tests.web.screenshots --data FOLDER      a copy of this data folder
python -m tests.web.screenshots --url ADDRESS      a running service, with an admin's NIGHTBENCH_TOKEN
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from nightbench_web.browser import COOKIE
from tests.support.browser import DESKTOP, LAPTOP, PHONE, Visitor, running_chromium
from tests.support.people import UNCONTACTED_PROVIDER, service_with, sign_in
from tests.support.service import ADMIN_TOKEN, NIGHTBENCH, Api, Server
from tests.support.shared_data import ROOT
from tests.web.every_page import ROUTES, address_of, values_of
from tests.web.showcase import fill

SCREENS = {"desktop": DESKTOP, "laptop": LAPTOP, "phone": PHONE}
ERRORS = {
    "error-401": ("nobody", "/admin", 401),
    "error-403": ("admin", "/settings", 403),
    "error-404": ("nobody", "/-/no/such/page", 404),
    "error-422": ("admin", "/admin/tokens?cursor=junk", 422),
}
VISITORS = {"/signin": "nobody", "/settings": "person"}
"""Who sees a page, where that is not the admin."""


class AdminApi(Api):
    def __init__(self, url, token):
        super().__init__(httpx.Client(base_url=url, timeout=600, trust_env=False))
        self.token = token

    def request(self, method, path, **options):
        return super().request(method, path, self.token, **options)


@contextmanager
def own_service(data):
    """Its address, and the session of a person who has a role. It has a copy of `data`, or else made-up projects."""
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, **{f"NIGHTBENCH_{key.upper()}": value for key, value in UNCONTACTED_PROVIDER.items()})
        server.variables["NIGHTBENCH_PUBLIC_URL"] = server.url
        if data:
            shutil.copytree(data, Path(folder, "data"))
        with server:
            if not data:
                load = [*NIGHTBENCH, "import", str(ROOT / "samples" / "h200"), "--project", "minikernels"]
                subprocess.run(load, env=server.client_environment, check=True, capture_output=True)
                fill(server.api)
            with service_with(Path(folder, "data"), **UNCONTACTED_PROVIDER) as service:
                session = sign_in(service, "screenshots")
            server.api.post("/members", {"kind": "user", "name": "screenshots", "role": "triage"})
            yield server.url, session


def pages(api, projects):
    """Each picture's name, with who looks at which address and the status that is expected."""
    found = {f"site/{name}": page for name, page in ERRORS.items()}
    values = {"site": {}} | {project: values_of(api, project) for project in projects}
    for route in ROUTES:
        name = "-".join(re.findall(r"\w+", route.removeprefix("/{p}"))) or "index"
        for owner in projects if route.startswith("/{p}") else ["site"]:
            if address := address_of(route, values[owner]):
                found[f"{owner}/{name}"] = VISITORS.get(route, "admin"), address, 200
            else:
                print(f"{owner}/{name}: left out, since the project has nothing to show there")
    return found


def take(url, token, session, options):
    """Returns the number of faults."""
    api, faults = AdminApi(url, token), 0
    wanted = pages(api, options.project or [project["name"] for project in api.get("/projects")["items"]])
    with running_chromium() as browser:
        visitors = {who: Visitor(browser, url, color_scheme=options.theme) for who in ("nobody", "admin", "person")}
        visitors["admin"].context.request.post("/signin", form={"token": token})
        if session:
            visitors["person"].context.add_cookies([{"name": COOKIE, "value": session, "url": url}])
        for name, (who, address, status) in sorted(wanted.items()):
            if not re.search(options.only, name):
                continue
            if who == "person" and not session:
                print(f"{name}: left out, since it takes a person's session; use --data")
                continue
            visitor = visitors[who]
            answered = visitor.page.goto(address).status
            said = [f"the status is {answered}"] if answered != status else []
            for screen, size in SCREENS.items():
                visitor.resize(size)
                visitor.page.screenshot(path=options.out / f"{name}.{screen}.png", full_page=True)
                said += [f"on a {screen}, {fault}" for fault in visitor.cut_off()]
            # Chromium reports an error page's status in its console.
            said += visitor.faults if status == 200 else []
            visitor.faults.clear()
            faults += len(said)
            print(f"{name}  {address}", *said, sep="\n    ", flush=True)
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--data", type=Path)
    source.add_argument("--url")
    parser.add_argument("--project", action="append", help="only this project's pages, and the site's; repeatable")
    parser.add_argument("--only", default="", help="only the pictures whose name this pattern is found in")
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    parser.add_argument("--out", type=Path, default=ROOT / ".screenshots")
    options = parser.parse_args()
    if options.url:
        faults = take(options.url.rstrip("/"), os.environ["NIGHTBENCH_TOKEN"], None, options)
    else:
        with own_service(options.data) as (url, session):
            faults = take(url, ADMIN_TOKEN, session, options)
    print(f"Faults: {faults}. The pictures are in {options.out}.")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
