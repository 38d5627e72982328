"""Ranks commits by how closely the paths that they touched match a finding's cases."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from nightbench_schemas.meta import Commit
from nightbench_schemas.report import Suspect
from nightbench_verdicts.names import function_of, module_of

MATCH = 0.5
"""A score from which a commit is said to have touched a case's code."""
PATHS_UNKNOWN = 0.01
"""The score of a commit without paths: above one that touched no code, below one that touched any."""
_ANY_CODE = 0.04

_FILLER = {"test", "tests", "bench", "benchmark", "benchmarks", "bm", "op", "ops", "kernel", "kernels", "src", "init"}
_FILLER |= {"fwd", "bwd", "forward", "backward"}
_PROSE = re.compile(r"\.(md|rst|txt|png|svg|jpe?g|pdf)$|(^|/)(docs?|\.github|\.gitlab)/", re.IGNORECASE)
_BUILD = re.compile(r"(^|/)(requirements[^/]*|constraints[^/]*|cmakelists)\.txt$", re.IGNORECASE)
_HARNESS = re.compile(r"(^|/)(tests?|bench\w*|examples?)/|(^|/)(test|bench)_", re.IGNORECASE)
_TIMER = re.compile(r"(^|/)(conftest|bench(mark)?(_base|_?utils?)?|harness|tim(er|ing)|profiler?)\.\w+$", re.IGNORECASE)
_SET_UP = re.compile(r"docker|workflows/|gitlab-ci|(pyproject|nightbench)\.toml$|setup\.py$|\.lock$", re.IGNORECASE)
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
        if score and any(name <= words(commit.subject) for clue in distinct for name in clue.names):
            score += 0.1
        matching = [path for path in paths[:5] if scores[path] >= MATCH]
        suspects.append(
            Suspect(sha=commit.sha, subject=commit.subject, author=commit.author, paths=matching, score=round(score, 3))
        )
    return sorted(suspects, key=lambda suspect: -suspect.score)
