"""Ranks commits by how closely their paths match a finding's cases, and names those that something points to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from nightbench_schemas.meta import Commit
from nightbench_schemas.report import Suspect
from nightbench_verdicts.names import function_of, module_of
from nightbench_verdicts.wording import listed

MATCH = 0.5
"""A score from which a commit is said to have touched a case's code."""
PATHS_UNKNOWN = 0.01
"""The score of a commit without paths: above one that touched no code, below one that touched any."""
_ANY_CODE = 0.04
MOST_SUSPECTS = 100
MOST_DESCRIBED = 5

_FILLER = {"test", "tests", "bench", "benchmark", "benchmarks", "bm", "op", "ops", "kernel", "kernels", "src", "init"}
_FILLER |= {"fwd", "bwd", "forward", "backward"}
_PROSE = re.compile(r"\.(md|rst|txt|png|svg|jpe?g|pdf)$|(^|/)(docs?|\.github|\.gitlab)/", re.IGNORECASE)
_BUILD = re.compile(r"(^|/)(requirements[^/]*|constraints[^/]*|cmakelists)\.txt$", re.IGNORECASE)
_HARNESS = re.compile(r"(^|/)(tests?|bench\w*|examples?)/|(^|/)(test|bench)_", re.IGNORECASE)
_TIMER = re.compile(r"(^|/)(conftest|bench(mark)?(_base|_?utils?)?|harness|tim(er|ing)|profiler?)\.\w+$", re.IGNORECASE)
_SET_UP = re.compile(r"docker|workflows/|gitlab-ci|(pyproject|nightbench)\.toml$|setup\.py$|\.lock$", re.IGNORECASE)
_SOURCE = re.compile(
    r"\.(pyx?|cuh?|c|cc|cpp|cxx|h|hh|hpp|inl|hip|ptx|s|cl|metal|mlir|td|rs|go|jl|mojo)$", re.IGNORECASE
)
_TOOLING = re.compile(r"(^|/)(\.\w+|ci|scripts?|tools?|packaging|release)/", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z][a-z\d]*")


@lru_cache(maxsize=4096)
def words(name: str) -> frozenset[str]:
    """Splits a name into its telling words: `GroupedGemmOp` and `bench_grouped_gemm` both give {grouped, gemm}."""
    return frozenset(word.lower() for word in _WORD.findall(name)) - _FILLER


@dataclass(frozen=True)
class Clues:
    """The words that the paths of a case's source files are likely to contain."""

    names: frozenset[frozenset[str]]
    module: str = ""
    """The path of the op's module, without its suffix."""

    @classmethod
    def of(cls, case: str, op: str, op_module: str) -> "Clues":
        names = (op, op_module.rpartition(".")[2], function_of(case), *re.split(r"[./]", module_of(case))[-2:])
        return cls(frozenset(filter(None, map(words, names))), op_module.replace(".", "/"))


@dataclass(frozen=True)
class _Path:
    weight: float
    stem: str
    """Without its suffix, between slashes."""
    parts: tuple[tuple[frozenset[str], float], ...]
    """The words of its name, of that and its folder's, and of its folder's, each with what a match is worth."""


@lru_cache(maxsize=16384)
def _parse(path: str) -> _Path:
    folder, _, file = path.rpartition("/")
    stem = file.partition(".")[0]
    named, within = words(stem), words(folder.rpartition("/")[2])
    weight = 0.0 if _PROSE.search(path) and not _BUILD.search(path) else 0.5 if _HARNESS.search(path) else 1.0
    return _Path(weight, f"/{folder}/{stem}/", ((named, 1.0), (named | within, 1.0), (within, 0.7)))


def path_score(path: str, clues: Clues) -> float:
    """From 0 to 1: the best overlap (Jaccard's) of a clue's words with the file's name, its folder's (at 0.7) or both.

    The op's own module is 1. Tests and benchmarks count half, since they less often change what is measured, and
    documents nothing. Any other file gets a little: it is code, and could be shared.
    """
    parsed = _parse(path)
    if clues.module and f"/{clues.module}/" in parsed.stem:
        return parsed.weight
    overlaps = [
        weight * len(part & name) / len(part | name)
        for name in clues.names
        if not name.isdisjoint(parsed.parts[1][0])
        for part, weight in parsed.parts
    ]
    return parsed.weight * max([_ANY_CODE, *overlaps])


def touches_source(commits: Sequence[Commit], clues: Clues) -> bool:
    """Whether any of the commits touched a case's code, and not just its test or benchmark."""
    return any(path_score(path, clues) > MATCH for commit in commits for path in commit.paths)


def run_score(path: str) -> float:
    """How likely a change to this path is to move a whole run: most for the timer, then build files, then code."""
    if _TIMER.search(path):
        return 1.0
    return MATCH if _SET_UP.search(path) or _BUILD.search(path) else 0.0 if _PROSE.search(path) else _ANY_CODE


def rank_suspects(commits: Sequence[Commit], clues: Iterable[Clues]) -> list[Suspect]:
    """The commits as suspects, the most likely first; among equals, the newest.

    A commit scores its best path, a fifth of its second, and a tenth if its subject names the code. Without clues
    the change is the whole run's.
    """
    distinct = set(clues)
    scores = {
        path: max(path_score(path, clue) for clue in distinct) if distinct else run_score(path)
        for path in {path for commit in commits for path in commit.paths}
    }
    suspects = []
    for commit in commits:
        paths = sorted(commit.paths, key=lambda path: -scores[path])
        score = sum(weight * scores[path] for weight, path in zip((1, 0.2), paths, strict=False))
        score = score if paths else PATHS_UNKNOWN
        named = score and any(name <= words(commit.subject) for clue in distinct for name in clue.names)
        matching = [path for path in paths[:5] if scores[path] >= MATCH]
        reason = f"touched {listed(matching, 2)}" if matching else "names the code in its subject" if named else ""
        about = {"sha": commit.sha, "subject": commit.subject, "author": commit.author}
        suspects.append(Suspect(**about, paths=matching, score=round(score + 0.1 * named, 3), reason=reason))
    return sorted(suspects, key=lambda suspect: -suspect.score)


def is_source(path: str) -> bool:
    """Whether a file is the library's code, and not its tests, documents, build or tooling."""
    return (
        bool(_SOURCE.search(path)) and _parse(path).weight == 1 and not (_SET_UP.search(path) or _TOOLING.search(path))
    )


def name_suspects(
    commits: Sequence[Commit], ranked: Sequence[Suspect], *, code_alone: bool = False, measured: bool = False
) -> dict[str, Any]:
    """A finding's `commit_range`, `suspects` and `suspect_details`, from its commits and their ranking.

    Where no path or subject points to any, two more things can. If the `code_alone` changed, by one commit that
    changed its source, it is that one. If an A/B `measured` the commits as the cause, it is one of them.
    """
    pointed = [suspect for suspect in ranked if suspect.reason or suspect.paths]
    unknown = {commit.sha for commit in commits if not commit.paths}
    sources = {commit.sha for commit in commits if any(map(is_source, commit.paths))}
    if not pointed and measured:
        reason = "is among the commits that were measured as the cause"
        pointed = [one.model_copy(update={"reason": reason}) for one in ranked if one.sha in sources or not sources]
    elif not pointed and code_alone and len(sources) == len(commits) == 1:
        reason = "changed source code, and nothing else changed"
        pointed = [one.model_copy(update={"reason": reason}) for one in ranked if one.sha in sources]
    shas = dict.fromkeys([*(one.sha for one in pointed), *(one.sha for one in ranked if one.sha in unknown)])
    return {
        "commit_range": [commit.sha for commit in commits],
        "suspects": list(shas)[:MOST_SUSPECTS],
        "suspect_details": pointed[:MOST_DESCRIBED],
    }
