"""Runs any command that writes results: cargo-nextest, CTest, or a harness of the project's own."""

from dataclasses import replace
from pathlib import Path

from nightbench_runners.attachments import write_files
from nightbench_runners.project.process import run_child
from nightbench_runners.results import Result
from nightbench_runners.suites.task import Task
from nightbench_schemas.case_ids import id_in_harness
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.columns.flat import flat_properties
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.files import DEFAULT_LIMITS, SnapshotFile, collect, unpack
from nightbench_snapshots.mapping_file import mapping_file
from nightbench_snapshots.merge import join_subjects
from nightbench_snapshots.read import read_with_attachments


def run_command(task: Task) -> None:
    folder = task.new_folder()
    output = folder / "results"
    output.mkdir()
    variables = {"NIGHTBENCH_RESULTS": str(output), "NIGHTBENCH_JUNIT": str(output / "junit.xml")}
    if (cases := task.scope.selection.cases) is not None:
        (folder / "cases").write_text("".join(f"{case}\n" for case in dict.fromkeys(map(id_in_harness, cases))))
        variables["NIGHTBENCH_CASES"] = str(folder / "cases")
    if task.suite.splits:
        variables["NIGHTBENCH_SHARD"] = _shard(task.scope.selection.shards)

    stale = _matching_files(task)
    ending = run_child(task.launch(["sh", "-c", task.suite.command or ""], variables), task.log, task.suite.timeout)
    ended = f"its command {ending.describe(task.suite.timeout)}"
    try:
        fresh = [path for path, version in _matching_files(task).items() if stale.get(path) != version]
        files = collect(output, left_out=task.results.warnings.append)
        report = _read(task, files + [_file(path, task.workspace.repo) for path in fresh])
    except SnapshotError as error:
        task.record_no_results(f"{ended}, and its report cannot be read: {error}")
        return
    if not report.cases:
        # A command that was asked for some of its cases may rightly have none.
        if ending.status != 0 or not (cases is not None or task.suite.splits):
            task.record_no_results(f"{ended} and reported no case", ending.output)
            task.results.warnings += [f"{task.name}: {warning}" for warning in report.warnings]
        return
    _take(task, report)
    if ending.status is None or ending.signal_name or (ending.status and "failed" not in report.cases.outcome):
        task.results.lost(f"The suite {task.name} may be cut short: {ended}.")


def _read(task: Task, files: list[SnapshotFile]) -> Snapshot:
    """The command's results. Its other files become attachments."""
    files, tables = unpack(files), task.workspace.config.tables
    # Only their names matter here, so that a case which names one is not warned about.
    paths = (path.relative_to(task.attachments.parents[1]) for path in task.attachments.rglob("*") if path.is_file())
    attached = [SnapshotFile(path.as_posix(), b"") for path in paths]
    report, others = read_with_attachments([*files, *attached, mapping_file(tables)], DEFAULT_LIMITS)
    write_files((file for file in files if file.name in others), task.attachments)
    return report


def _shard(shards: list[tuple[int, int]]) -> str:
    """Nested shards as one `I/N`, counted from 1."""
    index, count = 0, 1
    for inner_index, inner_count in shards:
        index, count = index + count * inner_index, count * inner_count
    return f"{index + 1}/{count}"


def _matching_files(task: Task) -> dict[Path, tuple[int, int]]:
    """The result files, each with a version, so that one left by an earlier run is not taken for this run's."""
    paths = [path for pattern in task.suite.results for path in task.workspace.repo.glob(pattern) if path.is_file()]
    return {path: (path.stat().st_ctime_ns, path.stat().st_size) for path in sorted(paths)}


def _file(path: Path, repo: Path) -> SnapshotFile:
    return replace(collect(path)[0], name=path.relative_to(repo).as_posix())


def _take(task: Task, report: Snapshot) -> None:
    cases, results = report.cases, task.results
    wanted = [
        Result(
            id=cases.id[row],
            kind=task.suite.kind if task.suite.kind and cases.kind[row] != "compile" else cases.kind[row],
            outcome=cases.outcome[row],
            seconds=cases.seconds[row],
            message=cases.message[row],
            details=cases.details[row],
            properties=dict(properties),
            flaky=cases.flaky[row],
        )
        for row, properties in enumerate(flat_properties(report))
        if task.scope.selection.wants(cases.id[row], properties.get("tier", task.suite.tier))
    ]
    results.expect(result.id for result in wanted)
    for result in wanted:
        task.record(result)
    results.subject = join_subjects([results.subject, report.meta.subject])
    results.metrics |= report.meta.metrics
    results.coverage = results.coverage or report.coverage
    results.reported_environment |= report.meta.environment
    results.warnings += [f"{task.name}: {warning}" for warning in report.warnings]
    for reason in report.incomplete:
        results.lost(f"{task.name}: {reason}")
