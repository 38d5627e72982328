import json
import sys

import pytest

from nightbench_runners.ab.compare import Request, compare_revisions
from nightbench_runners.errors import RunError
from nightbench_runners.measured.plan import Selection
from nightbench_runners.progress import Progress
from nightbench_runners.project.config import ConfigError
from nightbench_schemas.ab import AbResult
from nightbench_schemas.decisions import Decisions
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_snapshots.read import read_path
from nightbench_verdicts.ab.report import report_ab
from tests.runners.projects import QUICK, pass_report, rows
from tests.support.git import Repository

# It reports the times in `times.json`, taking the next of a list in each of a side's processes.
HARNESS = """
import json, os
side = os.path.basename(os.getcwd())
wanted = open(os.environ["NIGHTBENCH_CASES"]).read().split() if "NIGHTBENCH_CASES" in os.environ else None
with open(os.environ["CALLS"], "a+") as calls:
    calls.seek(0)
    turn = sum(line.startswith(side) for line in calls)
    print(side, *wanted or ["all"], file=calls)
open(os.environ["NIGHTBENCH_ATTACHMENTS"] + "/k.ptx", "w").write(side)
cases = ""
for name, times in json.load(open("times.json")).items():
    ms = times[turn % len(times)]
    body = f'<properties><property name="ours_latency_ms" value="{ms}"/></properties>' if ms else "<failure/>"
    cases += f'<testcase classname="k" name="{name}">{body}</testcase>'
open(os.environ["NIGHTBENCH_JUNIT"], "w").write(f"<testsuite>{cases}</testsuite>")
"""
CONFIG = f'setup = "test ! -e broken"\n[suites.bench]\ncommand = "{sys.executable} -S harness.py"\n'


def times(**cases):
    return {"times.json": json.dumps(cases)}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    repo = Repository(tmp_path / "repo")
    files = times(steady=[1], slower=[2], noisy=[1, 1.08, 0.94], breaks=[1], removed=[1])
    repo.commit("Base", {"nightbench.toml": CONFIG, "harness.py": HARNESS} | files)
    return repo


def compare(repo, base="HEAD~", head="HEAD", folder=".", **options):
    return compare_revisions(Request(repo.path / folder, base, head, **options), Progress())


def test_rounds_alternate_and_go_on_only_for_what_is_unclear(repo, tmp_path, nightbench):
    base = repo.head
    head = repo.commit(
        "Head", times(steady=[1], slower=[2.101, 2.1, 2.099], noisy=[1.08, 0.94, 1], breaks=[0], added=[1])
    )
    outputs = ["--json", tmp_path / "new/ab.json", "--markdown", tmp_path / "ab.md", "--out", tmp_path / "out"]
    done = nightbench("ab", "HEAD~", "main", "--rounds", "6", *outputs, cwd=repo.path)
    result = AbResult.model_validate_json((tmp_path / "new/ab.json").read_bytes())
    assert (result.base, result.head) == (base, head)
    cases = {case.id: case for case in result.cases}
    assert {name: (case.verdict, case.rounds) for name, case in cases.items()} == {
        "k::steady": ("unchanged", 3),
        "k::slower": ("regressed", 5),
        "k::noisy": ("inconclusive", 6),
        "k::breaks": ("broke", 2),
        "k::added": ("new", 1),
        "k::removed": ("missing", 1),
    }
    assert cases["k::slower"].low < 0.05 < cases["k::slower"].high
    calls = (tmp_path / "calls").read_text().splitlines()
    assert [call.split()[0] for call in calls] == ["base", "head", "head", "base"] * 3
    assert calls[-1] == "base k::noisy"
    assert "k::slower" in done.out
    assert "`k::slower`" in (tmp_path / "ab.md").read_text()

    snapshot = read_path(tmp_path / "out" / "head")
    assert (snapshot.meta.commit, snapshot.incomplete) == (head, [])
    assert float(rows(snapshot)["slower"]["ours_latency_ms"]) == 2.1
    assert read_path(tmp_path / "out" / "base").meta.commit == base
    assert (tmp_path / "out/head/nightbench-attachments/bench/k.ptx").read_text() == "head"
    assert (len(repo.git("worktree", "list").splitlines()), repo.git("status", "--porcelain")) == (1, "")


def test_a_projects_finer_threshold_gets_its_cases_more_rounds(repo, tmp_path, nightbench):
    repo.commit("Head", times(steady=[1.007], slower=[2.014]))
    (tmp_path / "settings.toml").write_text('[[verdicts.rules]]\npattern = "*slower"\nmin_change = 0.005\n')
    options = ["--settings", tmp_path / "settings.toml", "--json", tmp_path / "ab.json"]
    nightbench("ab", "HEAD~", "HEAD", *options, cwd=repo.path)
    cases = AbResult.model_validate_json((tmp_path / "ab.json").read_bytes()).cases
    assert {case.id: (case.verdict, case.rounds) for case in cases if case.metric} == {
        "k::steady": ("unchanged", 3),
        "k::slower": ("regressed", 5),
    }


def test_uncommitted_changes_and_named_cases(repo):
    repo.write(times(steady=[3], slower=[9]))
    result = compare(repo, "HEAD", ".", selection=Selection(cases=["k::steady", "k::typo"]))
    assert [(case.id, case.verdict) for case in result.cases] == [("k::steady", "regressed"), ("k::typo", "missing")]


@pytest.mark.parametrize("cases", [None, ["compile.matmul::tl.LowerTileOp"]])
def test_compiler_passes_are_compared_like_any_other_time(repo, cases):
    config = CONFIG.replace('harness.py"', 'harness.py; cat passes"')
    repo.commit("Quick", {"nightbench.toml": config, "passes": pass_report(0.01)} | times(steady=[1]))
    repo.commit("Slow", {"passes": pass_report(0.02)})
    (case,) = [case for case in compare(repo, selection=Selection(cases)).cases if case.kind == "compile"]
    assert (case.verdict, case.metric, case.change) == ("regressed", "compile_self_ms", pytest.approx(1))


def test_a_project_below_the_top_and_a_base_from_before_it_had_a_configuration(repo):
    repo.commit("Move", {"sub/harness.py": HARNESS, "sub/times.json": '{"a": [1]}'})
    repo.commit("Configure", {"sub/nightbench.toml": CONFIG, "sub/times.json": '{"a": [0.5]}'})
    assert [(case.id, case.verdict) for case in compare(repo, folder="sub").cases] == [("k::a", "improved")]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"harness.py": "raise SystemExit('syntax error: here')"}, "syntax error: here"),
        ({"nightbench.toml": "[suites"}, "nightbench.toml is not valid TOML"),
    ],
)
def test_a_side_that_gives_nothing_is_unbuildable(repo, files, said):
    repo.commit("Head", files)
    ((side, cause),) = compare(repo).unbuildable.items()
    assert (side, said in cause) == ("head", True)


def test_a_failed_set_up_exits_with_4_and_still_writes_the_result(repo, tmp_path, nightbench):
    repo.commit("Head", {"broken": ""})
    nightbench("ab", "HEAD", "HEAD~", "--json", tmp_path / "ab.json", cwd=repo.path, status=4)
    assert list(json.loads((tmp_path / "ab.json").read_text())["unbuildable"]) == ["base"]


def test_an_unknown_revision_or_suite_is_refused(repo):
    with pytest.raises(RunError, match="'--help' is not a commit"):
        compare(repo, "--help")
    with pytest.raises(ConfigError, match="there is no suite 'typo'"):
        compare(repo, "HEAD", suites=["typo"])


def test_both_sides_importing_the_developers_checkout_is_caught(repo, monkeypatch):
    """As after `pip install -e .`."""
    files = {"src/kernels.py": "", "test_a.py": "import kernels\ndef test_a(): pass"}
    repo.commit("Tests", files | {"nightbench.toml": QUICK + '[suites.a]\npytest = ""'})
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "src"))
    with pytest.raises(RunError, match=r"the base imported .*src/kernels\.py, which is not in its own checkout"):
        compare(repo, "HEAD")
    repo.commit("Mend", {"nightbench.toml": QUICK + 'PYTHONPATH = "$NIGHTBENCH_REPO/src"\n[suites.a]\npytest = ""'})
    assert [case.verdict for case in compare(repo, "HEAD").cases] == ["unchanged"]


def test_ids_that_hold_addresses_are_paired_across_processes(repo, tmp_path):
    harness = HARNESS.replace('name="{name}"', 'name="{name.split()[0]}[f at 0x7f12{os.urandom(4).hex()}]"')
    repo.commit("Base", {"harness.py": harness} | times(**{"a 1": [1], "a 2": [50], "b": [1]}))
    repo.commit("Head", times(**{"a 1": [10], "a 2": [50], "b": [2]}))

    result = compare(repo, out=tmp_path / "out")

    assert [case.verdict for case in result.cases] == ["regressed", "unchanged", "regressed"]
    base, head = (read_path(tmp_path / "out" / side) for side in ("base", "head"))
    report = report_ab(result, base, head, [], VerdictSettings(), Decisions()).whole()
    assert {case.id: case.verdict for case in report.cases} == {case.id: case.verdict for case in result.cases}
    assert {finding.certainty for finding in report.findings} == {"confirmed"}

    nights_id = "k::b[f at 0x7f12aaaabbbb]"
    (case,) = compare(repo, selection=Selection(cases=[nights_id])).cases
    assert (case.id, case.verdict) == (nights_id, "regressed")
