"""Works out a run's commit, branch and pull request from flags, its files, the CI job and git, in that order."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nightbench import git
from nightbench.ci import Job
from nightbench.validation import validated
from nightbench_schemas.base import SHA
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import Commit, RunFields
from nightbench_schemas.units import short_hash
from nightbench_verdicts.ancestry import same_commit


@dataclass
class Placement:
    fields: RunFields
    """What to send with the files; it overrides them."""
    commits: list[Commit] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)


def place(given: RunFields, recorded: RunFields, job: Job, repo: Path) -> Placement:
    """Fills in the fields that the flags (`given`) and the files (`recorded`) leave out.

    The CI job and the checkout describe one commit. A snapshot of a different commit takes only its ancestry from them.
    """
    job = _with_head(job, repo)
    checkout = git.describe(repo)
    advice: list[str] = []
    measured = recorded.commit or given.commit or job.commit or checkout.commit
    merged = job.commit is not None and same_commit(recorded.commit or checkout.commit, job.merge_commit)
    commit = given.commit or (job.commit if merged else measured)
    commit = commit and (git.resolve(repo, commit) or commit)
    merged = merged and same_commit(commit, job.commit)

    found: dict[str, Any] = {}
    if same_commit(checkout.commit, job.merge_commit if merged else commit):
        found |= {"tree": checkout.tree, "dirty": checkout.dirty, "branch": checkout.branch}
    elif commit and not merged:
        found["tree"] = git.tree_of(repo, commit)

    here = job.commit or checkout.commit
    if here is None or recorded.commit is None or same_commit(commit, here) or same_commit(recorded.commit, here):
        found |= _without_none(branch=job.branch, pr=job.pr, base_branch=job.base_branch, run_url=job.run_url)
    elif not (recorded.pr or given.pr or given.branch):
        found |= _place_other_commit(str(commit), recorded, job, repo, advice)

    known = found | _values(recorded) | _values(given)
    if commit and not known.get("merge_base") and (known.get("pr") or known.get("base_branch")):
        found["merge_base"] = _merge_base(commit, known.get("base_branch"), job, repo, merged, advice)

    fields = {
        name: value for name, value in _without_none(**found).items() if getattr(recorded, name) is None
    } | _values(given)
    if commit != recorded.commit:
        fields["commit"] = commit
    commits = _ancestry(repo, commit, fields.get("merge_base") or recorded.merge_base)
    cut_off = git.shallow_commits(repo)
    if cut_off and (merged or any(entry.sha in cut_off for entry in commits)):
        advice.append(f"This clone is shallow, so suspect commits and the merge base may be missing: {job.deepen}.")
    if checkout.commit is None and (repo / ".git").exists():
        advice += _why_unreadable(repo)
    return Placement(validated(RunFields, fields, "the CI variables"), commits, advice)


def hash_of(given: str | None, repo: Path) -> str | None:
    """Resolves a revision such as `HEAD` or a tag. A hash or an unknown revision is returned unchanged."""
    return given if not given or re.fullmatch(SHA, given) else git.resolve(repo, given) or given


def commit_under_test(given: str | None, job: Job, repo: Path) -> tuple[str, int | None]:
    """The given commit, else the CI job's or the checkout's, with the job's pull request if it is of that commit."""
    job = _with_head(job, repo)
    if given is None or same_commit(given.lower(), job.merge_commit):
        commit = job.commit or given or git.resolve(repo, "HEAD")
    else:
        commit = given if re.fullmatch(r"[0-9a-fA-F]{40}", given) else git.resolve(repo, given) or given
    if commit is None or not re.fullmatch(SHA, commit):
        cause = "this is neither a CI job nor a git checkout" if given is None else f"{given!r} names no commit"
        raise NightbenchError(f"{cause}; give a hash with --commit")
    return commit.lower(), job.pr if job.commit is None or same_commit(commit.lower(), job.commit) else None


def _with_head(job: Job, repo: Path) -> Job:
    """The job with its pull request's head, read from the provider's merge where the variables do not name it."""
    merge = git.resolve(repo, "HEAD") if job.checks_out_merge else job.merge_commit
    if job.commit is not None or merge is None:
        return job
    parents = _parents(repo, merge)
    return replace(job, commit=parents[1], merge_commit=merge) if len(parents) == 2 else job


def _place_other_commit(commit: str, recorded: RunFields, job: Job, repo: Path, advice: list[str]) -> dict[str, Any]:
    """The branch or pull request of a snapshot whose commit is not the CI job's or the checkout's."""
    mismatch = f"The snapshot is of commit {short_hash(commit)}, not of the one here"
    if job.pr is None:
        if recorded.branch is None:
            advice.append(f"{mismatch}, so it goes to the default branch; --branch or --pr places it elsewhere.")
        return {}
    if any(git.merge_base(repo, commit, target) == commit for target in _targets(job.base_branch, job)):
        return {"branch": job.base_branch}
    # Whatever else a pull request's job measured, it must stay out of the target branch's history.
    advice.append(f"{mismatch}, and is stored under pull request {job.pr}; --branch places it on a branch.")
    return {"pr": job.pr, "base_branch": job.base_branch}


def _why_unreadable(repo: Path) -> list[str]:
    """Why git cannot read the checkout. In a container, git is often absent or refuses another user's files."""
    try:
        git.git(repo, "rev-parse", "--git-dir")
    except git.GitError as error:
        return [f"No ancestry is sent: {error}"]
    return []


def _merge_base(
    commit: str, base_branch: str | None, job: Job, repo: Path, merged: bool, advice: list[str]
) -> str | None:
    if merged:
        # The merge holds the target's tip; against an older commit, the target's changes would count as ours.
        advice.append(
            "What was measured is the pull request merged into its target, so it is compared with the target's tip."
        )
        return next(iter(_parents(repo, str(job.merge_commit))), job.base_commit)
    if job.merge_base and same_commit(commit, job.commit) and base_branch == job.base_branch:
        return job.merge_base
    for target in _targets(base_branch, job):
        # The commit itself is the answer only once the pull request has been merged, and is no baseline.
        if (base := git.merge_base(repo, commit, target)) and base != commit:
            return base
    return None


def _targets(base_branch: str | None, job: Job) -> list[str]:
    """The names that the target branch may have in this clone, the freshest first."""
    if base_branch is None:
        return ["refs/remotes/origin/HEAD"]
    tip = [job.base_commit] if job.base_commit and base_branch == job.base_branch else []
    return [f"refs/remotes/origin/{base_branch}", *tip, f"refs/heads/{base_branch}"]


def _ancestry(repo: Path, commit: str | None, merge_base: str | None) -> list[Commit]:
    commits = {entry.sha: entry for entry in git.ancestry(repo, commit)} if commit else {}
    if merge_base and merge_base not in commits:
        commits |= {entry.sha: entry for entry in git.ancestry(repo, merge_base)}
    return list(commits.values())


def _parents(repo: Path, commit: str) -> list[str]:
    return git.parents_of(repo, commit) if git.resolve(repo, commit) else []


def _values(fields: RunFields) -> dict[str, Any]:
    return fields.model_dump(include=set(RunFields.model_fields), exclude_none=True)


def _without_none(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
