"""Results that a fork's job wrote. Where they belong is asked of GitHub, and never of their files."""

from collections.abc import Sequence
from pathlib import Path

from nightbench.ci import Job
from nightbench.validation import validated
from nightbench_publish.github import GitHub, PullRequest
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import RunFields
from nightbench_schemas.units import short_hash
from nightbench_verdicts.ancestry import same_commit


def refuse_links(paths: Sequence[Path]) -> None:
    """A link could have any file of this machine uploaded, and so published."""
    for path in paths:
        if link := next((each for each in (path, *path.rglob("*")) if each.is_symlink()), None):
            raise NightbenchError(f"{link} is a symbolic link, which untrusted results must not hold")


def pull_request_of(job: Job, github: GitHub) -> PullRequest:
    """The pull request that a job acts for. The `workflow_run` event of a fork names none, so it is looked up."""
    if job.head is None:
        if job.pr is None:
            raise NightbenchError("this job is about no pull request; name one with --pr")
        return github.pull_request(job.pr)
    pulls = github.open_pull_requests(*job.head)
    if len(pulls) != 1:
        found = f"{len(pulls)} open pull requests come" if pulls else "no open pull request comes"
        raise NightbenchError(f"{found} from {':'.join(job.head)}; name one with --pr")
    return pulls[0]


def vouched_fields(given: RunFields, recorded: RunFields, job: Job, github: GitHub) -> RunFields:
    """The options, with every field that could put the run in another's place, so that the files decide none."""
    pull = github.pull_request(given.pr) if given.pr else pull_request_of(job, github)
    commit = given.commit or (job.commit if job.head or job.pr == pull.number else None) or pull.head
    if recorded.commit and not same_commit(commit, recorded.commit):
        raise NightbenchError(
            f"the results are of commit {short_hash(recorded.commit)}, and this job is about {short_hash(commit)}:"
            " measure the pull request's head"
        )
    fields = {
        "pr": pull.number,
        "commit": commit,
        "branch": f"{str(pull.head_repository).partition('/')[0]}:{pull.head_branch}"
        if pull.fork
        else pull.head_branch,
        "base_branch": pull.base_branch,
        "merge_base": github.merge_base(pull.base_branch, commit) or pull.base,
        "run_url": job.run_url or pull.url,
        # A key that is taken makes the upload of its rightful job fail.
        "run_key": recorded.run_key and f"pull/{pull.number}/{recorded.run_key}"[:200],
    }
    return validated(RunFields, fields | given.model_dump(exclude_none=True), "the pull request")
