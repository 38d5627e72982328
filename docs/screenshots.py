"""Makes the README's screenshots from the sample history, with a real service and Chromium.

python -m docs.screenshots
"""

import subprocess
import tempfile

from tests.support.browser import Visitor, running_chromium
from tests.support.service import NIGHTBENCH, Server
from tests.support.shared_data import ROOT

IMAGES = ROOT / "docs" / "images"
PROJECT = "minikernels"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, running_chromium() as browser:
        load = [*NIGHTBENCH, "import", str(ROOT / "samples" / "h200"), "--project", PROJECT]
        subprocess.run(load, env=server.client_environment, check=True, capture_output=True)
        regression = server.api.get(f"/projects/{PROJECT}/findings", kind="regression")["items"][0]
        for name, address, theme, last in (
            ("overview", f"/{PROJECT}", "light", ".testbed"),
            ("finding", regression["url"], "dark", "#kernels"),
        ):
            options = {"viewport": {"width": 1240, "height": 1200}, "color_scheme": theme, "device_scale_factor": 1.25}
            with Visitor(browser, server.url, **options) as visitor:
                page = visitor.open(address)
                box = page.locator(last).first.bounding_box()
                clip = {"x": 0, "y": 0, "width": 1240, "height": box["y"] + box["height"] + 15}
                page.screenshot(path=IMAGES / f"{name}.png", clip=clip)
            print(f"docs/images/{name}.png")


if __name__ == "__main__":
    main()
