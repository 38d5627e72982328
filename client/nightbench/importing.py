"""Imports past snapshots into a project. CI variables and the current checkout do not affect them."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, get_args

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from nightbench.client import Client, ServiceError
from nightbench.limits import configured_limits
from nightbench.sources import SourceSnapshot
from nightbench.terminal import say, warn
from nightbench.uploading import explain_empty
from nightbench.views import console
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.limits import Limits
from nightbench_schemas.meta import RunFields
from nightbench_schemas.units import plural
from nightbench_snapshots.files import some_names
from nightbench_snapshots.read import read_files

Result = Literal["stored", "already there", "without results", "failed"]

# Any other refusal is about the service, the token or the project, and would meet every further snapshot too.
_ABOUT_ONE_SNAPSHOT = (400, 409, 413, 422, 500)


def import_snapshots(
    client: Client, project: str, snapshots: Sequence[SourceSnapshot], fields: RunFields
) -> Counter[Result]:
    """Prints a line for each snapshot. One that cannot be stored does not stop the rest."""
    limits = configured_limits()
    if fields.testbed and len(cards := sorted({stored.card for stored in snapshots} - {""})) > 1:
        raise NightbenchError(f"--testbed would put unlike cards on one testbed: {some_names(cards)}")
    results: Counter[Result] = Counter()
    screen = console()
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as progress:
        for number, stored in enumerate(progress.track(snapshots), 1):
            place = f"[{number}/{len(snapshots)}] {stored.name}"
            try:
                result, line = _import(client, project, stored, fields, limits)
            except NightbenchError as error:
                if isinstance(error, ServiceError) and error.status not in _ABOUT_ONE_SNAPSHOT:
                    raise
                results["failed"] += 1
                warn(f"{place}: {error}", "error")
            else:
                results[result] += 1
                say(f"{place}: {line}")
    counts = [f"{results[result]:,} {result}" for result in get_args(Result) if results[result] or result == "stored"]
    say(f"{plural(len(snapshots), 'snapshot')}: {', '.join(counts)}.")
    return results


def _import(
    client: Client, project: str, stored: SourceSnapshot, fields: RunFields, limits: Limits
) -> tuple[Result, str]:
    files = stored.load(limits)
    fields = stored.fields().model_copy(update=fields.model_dump(exclude_none=True))
    snapshot = read_files(files, limits)
    started = datetime.fromtimestamp(snapshot.started_at, UTC) if snapshot.started_at is not None else None
    date = fields.date or snapshot.meta.date or started
    if not snapshot.makes_a_run:
        client.add_commits(project, snapshot.commits, head=snapshot.meta.commit, date=date or stored.date, notify=say)
        kept = f"; {plural(len(snapshot.commits), 'commit')} kept" if snapshot.commits else ""
        return "without results", explain_empty(snapshot) + kept
    if date is None:
        fields = fields.model_copy(update={"date": stored.date})
    receipt = client.upload(project, files, fields, imported=True)
    if receipt.notice:
        say(receipt.notice)
    if not receipt.created:
        remarks = [warning for warning in receipt.warnings if warning not in snapshot.warnings]
        return "already there", f"already there, {receipt.url}" + "".join(f". {remark}" for remark in remarks[-1:])
    warnings = f" with {plural(len(receipt.warnings), 'warning')}" if receipt.warnings else ""
    return "stored", f"stored{warnings}, {receipt.url}" + "".join(f". {cause}" for cause in snapshot.incomplete[:1])
