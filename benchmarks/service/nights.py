"""As many nights as a benchmark needs, from one real one: each with its own commits, and every time measured anew."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.service.figures import seconds
from tests.support.nights import sha
from tests.support.service import Server

Files = list[tuple[str, tuple[str, bytes]]]

PROJECT = "kernels"
NOISE = 0.005
COMMITS_A_NIGHT = 10
# What differs from night to night in a report, so that stored nights compress no better than real ones.
_MEASURED = re.compile(r'((?:_ms|_tflops|_tbs|_ratio)" value="|" time=")([0-9][0-9.e+-]*)(?=")')


class Nights:
    def __init__(self, folder: Path) -> None:
        self._meta = json.loads((folder / "meta.json").read_text())
        self._reports = {path.name: _MEASURED.split(path.read_text()) for path in sorted(folder.glob("*.xml"))}

    def files(self, number: int, copies: int = 1) -> Files:
        """Night `number`, with each case there `copies` times under different names."""
        random = np.random.default_rng(number)
        files = {
            name: _repeated([_measured(parts, random) for _ in range(copies)]) for name, parts in self._reports.items()
        }
        last = number * COMMITS_A_NIGHT
        commits = [
            {
                "sha": sha(step),
                "parents": [sha(step - 1)],
                "subject": f"Change {step}",
                "paths": [f"kernels/k{step % 97}.py"],
            }
            for step in range(last, last - COMMITS_A_NIGHT, -1)
        ]
        date = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=number)
        files["meta.json"] = json.dumps(self._meta | {"commit": sha(last), "date": date.isoformat()})
        files["commits.json"] = json.dumps(commits)
        return [("files", (name, text.encode())) for name, text in files.items()]


def upload(server: Server, files: Files, project: str = PROJECT, **fields: str) -> int:
    return server.api.call("POST", f"/projects/{project}/runs", files=files, data=fields)["id"]


def fetch(server: Server, path: str) -> None:
    server.api.http.get(path).raise_for_status()


def until_report(server: Server, files: Files, **fields: str) -> float:
    """The seconds from the start of an upload until its whole report has been received."""
    return seconds(lambda: fetch(server, f"/api/v1/runs/{upload(server, files, **fields)}/report"))


def _measured(parts: list[str], random: np.random.Generator) -> str:
    values = np.array(parts[2::3], float)
    fresh = parts.copy()
    fresh[2::3] = [f"{value:.6g}" for value in (values * random.lognormal(0, NOISE, len(values))).tolist()]
    return "".join(fresh)


def _repeated(reports: list[str]) -> str:
    first, *others = reports
    suites = [
        report[report.index("<testsuite ") : report.rindex("</testsuites>")].replace(
            'classname="', f'classname="c{copy}.'
        )
        for copy, report in enumerate(others)
    ]
    return first.replace("</testsuites>", "".join(suites) + "</testsuites>")
