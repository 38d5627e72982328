"""What A/Bs of one repository can share: checkouts with their builds, preloaded packages, and the latest readings."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from nightbench_runners.ab.checkouts import WORKING_TREE, checked_out, resolve
from nightbench_runners.project.preloading import Preloaders
from nightbench_runners.project.workspace import Workspace
from nightbench_schemas.meta import RunFields
from nightbench_verdicts.ab.tally import Tally

MOST_BUILDS = 6
"""A bisection comes back to its base at every step, and at the end to one of its last few commits."""


@dataclass
class Build:
    """A checkout of one revision, for one side."""

    folder: Path
    scratch: Path
    removal: ExitStack
    workspace: Workspace | None = None
    """Set once the set-up has succeeded."""
    checkout: RunFields = field(default_factory=RunFields)
    """What git said of it before the set-up, which may rewrite tracked files."""
    tally: Tally | None = None
    """From the latest A/B that measured it."""


class Lab:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.preloaders = Preloaders(scratch)
        self._builds: dict[tuple[str, str], Build] = {}
        """The one that was used last comes last."""

    def build(self, repo: Path, side: str, revision: str) -> Build:
        """The one that is kept, if it was set up, or else a new checkout."""
        key = side, revision if revision == WORKING_TREE else resolve(repo, revision)
        build = self._builds.pop(key, None)
        if build and build.workspace is None:
            build.removal.close()
        if build is None or build.workspace is None:
            place, removal = Path(tempfile.mkdtemp(dir=self.scratch)), ExitStack()
            removal.callback(shutil.rmtree, place, ignore_errors=True)
            folder = removal.enter_context(checked_out(repo, revision, place / side))
            build = Build(folder, place / f"{side}-work", removal)
        self._builds[key] = build
        while len(self._builds) > MOST_BUILDS:
            self._builds.pop(next(iter(self._builds))).removal.close()
        return build

    def close(self) -> None:
        self.preloaders.close()
        while self._builds:
            self._builds.popitem()[1].removal.close()


@contextmanager
def temporary_lab() -> Iterator[Lab]:
    with tempfile.TemporaryDirectory(prefix="nightbench-", ignore_cleanup_errors=True) as scratch:
        lab = Lab(Path(scratch))
        try:
            yield lab
        finally:
            lab.close()
