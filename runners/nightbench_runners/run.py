"""A run: check the machine, set the project up, run its suites, and leave a snapshot."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from nightbench import git
from nightbench_runners.machine.cards import choose_cards
from nightbench_runners.measured.plan import Selection
from nightbench_runners.progress import Progress
from nightbench_runners.project.config import Config
from nightbench_runners.project.workspace import Workspace
from nightbench_runners.results import Results
from nightbench_runners.session import Session, check_cards, clear, describe_run, log_file, used_cards
from nightbench_runners.suites.task import Scope
from nightbench_schemas.meta import RunFields
from nightbench_schemas.snapshot import Snapshot


def run_suites(
    repo: Path,
    config: Config,
    out: Path,
    *,
    suites: Sequence[str] = (),
    selection: Selection | None = None,
    devices: Sequence[str] = (),
    fields: RunFields | None = None,
    progress: Progress | None = None,
) -> Snapshot:
    """Runs the suites and writes their snapshot. `fields` override what git and the configuration say."""
    selection = selection or Selection()
    chosen = config.chosen(suites)
    out = out.resolve()
    clear(out)
    cards = choose_cards(devices, config.probe)
    with tempfile.TemporaryDirectory(prefix="nightbench-", ignore_cleanup_errors=True) as scratch:
        workspace = Workspace(repo, config, Path(scratch))
        workspace.require_packages(chosen)
        disturbed = check_cards(used_cards(cards, chosen), out, config)
        # Before the set-up, which may rewrite tracked files.
        checkout = git.describe(repo)
        workspace.set_up(cards[0], log_file(out, "+setup"))

        given = (fields or RunFields()).model_dump(exclude_none=True)
        meta = describe_run(workspace, cards[0], checkout.model_copy(update=given), chosen, selection)
        meta.disturbed = disturbed
        results = Results(progress or Progress())
        if not selection.shards:
            # An id that no suite has is then listed as not run.
            results.expect(selection.cases or ())
        session = Session(workspace, cards, meta, results, out, git.ancestry(repo))
        session.run(chosen, Scope(selection), watch_card=not disturbed)
        return session.snapshot()
