"""Small projects, and the runner started on them."""

import json
import sys
from pathlib import Path
from textwrap import dedent

from nightbench_runners.project.config import find_config
from nightbench_runners.run import run_suites
from nightbench_snapshots.columns.flat import flat_properties
from nightbench_snapshots.read import read_path

# The development tools' plugins would triple the start-up of every pytest child.
QUICK = '[env]\nPYTEST_DISABLE_PLUGIN_AUTOLOAD = "1"\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text).lstrip("\n"))
    return folder


def run(folder, config=None, files=None, **options):
    """The snapshot of a project in `folder`, as read back from its files."""
    write(folder, (files or {}) | ({"nightbench.toml": config} if config else {}))
    run_suites(folder, find_config(folder), folder / "out", **options)
    return read_path(folder / "out")


def command(*arguments):
    return [sys.executable, "-m", "nightbench", *map(str, arguments)]


def rows(snapshot):
    """Each case's columns and flat properties in one dict, by the name after `::`."""
    cases = snapshot.cases
    columns = ("id", "kind", "outcome", "message", "details", "flaky")
    return {
        cases.id[row].rpartition("::")[2]: {name: getattr(cases, name)[row] for name in columns} | properties
        for row, properties in enumerate(flat_properties(snapshot))
    }


def outcomes(snapshot):
    return {name: row["outcome"] for name, row in rows(snapshot).items()}


def probe(folder, *devices):
    """The line of `nightbench.toml` for a probe command that describes these devices."""
    (folder / "devices.json").write_text(json.dumps({"devices": devices}))
    return f'probe = ["cat", "{folder / "devices.json"}"]\n'


def card(number=0, gpu="Test card", **sample):
    environment = {"gpu": gpu, "gpu_uuid": f"card-{number}", "driver": "1.2", "power_limit_w": 400}
    return {"vendor": "test", "environment": environment, "sample": sample, "pin": {"TEST_CARD": str(number)}}


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def pass_report(self_s):
    """A TileLang pass-timing report with one pass."""
    report = [
        "=" * 40,
        "TileLang Pass Timing Report",
        "Context: stage=jit-lower, kernel=matmul, backend=tvm_ffi",
        "=" * 40,
        "Total: 0.0250s (1 passes)",
        "-" * 40,
        "  #  Pass Name                  Inclusive       Self   Incl %  Self %",
        "-" * 40,
        f"  1  tl.LowerTileOp(matmul)       0.0250s    {self_s:.4f}s  100.0%   80.0%",
        "-" * 40,
        "=" * 40,
    ]
    return "\n".join(["", *report, ""])
