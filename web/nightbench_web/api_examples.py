"""The common jobs of the API page, each as a command for a POSIX shell."""

from typing import NamedTuple


class Example(NamedTuple):
    job: str
    operation: str
    """The `operationId` that it calls."""
    remark: str
    command: str


def _curl(path: str, *options: str) -> str:
    return " \\\n  ".join(
        [f'curl -sS -H "Authorization: Bearer $NIGHTBENCH_TOKEN" "$NIGHTBENCH_URL/api/v1{path}"', *options]
    )


def _json(body: str) -> str:
    return f"-H 'Content-Type: application/json' -d '{body}'"


EXAMPLES = (
    Example(
        "Create a private project",
        "create_project",
        "It takes an admin's token. The first upload to a new name also creates a project, a public one.",
        _curl("/projects", _json('{"name": "new-kernels", "private": true}')),
    ),
    Example(
        "Make a token for CI",
        "create_project_token",
        "Its `secret` is shown this once.",
        _curl("/projects/$PROJECT/tokens", _json('{"name": "nightly-ci", "role": "upload"}')),
    ),
    Example(
        "Upload a run",
        "upload_run",
        "The answer has the run's `id` and `url`. Sending it again stores nothing new.",
        _curl(
            "/projects/$PROJECT/runs",
            "-F files=@test_results.xml -F files=@bench_results.xml",
            '-F commit="$COMMIT" -F branch=main',
        ),
    ),
    Example(
        "Upload a pull request's run",
        "upload_run",
        "It is compared with the target branch at the merge base, on the page `comparison_url`.",
        _curl(
            "/projects/$PROJECT/runs",
            "-F files=@test_results.xml -F files=@bench_results.xml",
            '-F commit="$COMMIT" -F pr=34 -F merge_base="$BASE"',
        ),
    ),
    Example(
        "Ask whether a commit passes",
        "gate_commit",
        "`status` is `pass`, `fail` or `inconclusive`: the worst over the testbeds.",
        _curl("/projects/$PROJECT/commits/$COMMIT/gate"),
    ),
    Example(
        "List the runs that failed",
        "list_runs",
        "Newest first. For the page after, send the answer's `next` as `cursor`.",
        _curl("/projects/$PROJECT/runs?branch=main&status=fail&limit=10"),
    ),
    Example(
        "See what regressed or broke in a run",
        "get_report",
        "The filters narrow `cases`; the status and the findings stay those of the whole run.",
        _curl("/runs/$RUN/report?verdict=regressed&verdict=broke"),
    ),
    Example(
        "Compare two commits",
        "compare",
        "A side can also be a branch, `run:12` or `pr:34`.",
        _curl("/projects/$PROJECT/compare/$BASE...$COMMIT?verdict=regressed&verdict=improved"),
    ),
    Example(
        "Follow one case through time",
        "case_history",
        "A case's id holds brackets and colons, so curl encodes it.",
        _curl("/projects/$PROJECT/history", '--get --data-urlencode case="$CASE" -d limit=30'),
    ),
    Example(
        "Get the mean speed against rivals",
        "get_scorecard",
        "`overall` has the geometric means of the latest run, and `ops` those of each op.",
        _curl("/projects/$PROJECT/scorecard"),
    ),
    Example(
        "List the open regressions",
        "list_findings",
        "The most important comes first, with its `cases` and `suspects`.",
        _curl("/projects/$PROJECT/findings?kind=regression"),
    ),
    Example(
        "Accept a slowdown as the new level",
        "triage_finding",
        "The finding closes, and no longer fails gates. It takes the role `triage`.",
        _curl("/projects/$PROJECT/findings/$FINDING/triage", _json('{"action": "accept", "note": "Exact sums"}')),
    ),
    Example(
        "Queue a run on a worker",
        "queue_job",
        "A worker of that testbed measures the head of the default branch.",
        _curl("/projects/$PROJECT/jobs", _json('{"testbed": "NVIDIA H200"}')),
    ),
    Example(
        "Change a setting",
        "change_project",
        "Settings that the body leaves out stay as they are, and null restores a default.",
        _curl("/projects/$PROJECT", "-X PATCH", _json('{"settings": {"verdicts": {"min_change": 0.02}}}')),
    ),
)
