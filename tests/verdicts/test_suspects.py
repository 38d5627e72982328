import pytest

from nightbench_verdicts.suspects import Clues, name_suspects, rank_suspects
from tests.verdicts.lab import commit, sha

CLUES = [Clues.of("benchmarks.ops.bench_grouped_gemm::test_bench[nt]", "GroupedGemmOp", "lib.ops.batched")]


def test_commits_are_ranked_by_how_near_their_paths_are():
    expected = {
        "kernel": ["lib/kernels/grouped_gemm/grouped_gemm.cu", "README.md"],
        "folder": ["lib/kernels/grouped_gemm/tiles.h"],
        "benchmark": ["benchmarks/ops/bench_grouped_gemm.py"],
        "other code": ["lib/kernels/softmax.py"],
        "unknown": [],
        "docs": ["docs/grouped_gemm.md"],
    }
    ranked = rank_suspects([commit(name, *paths) for name, paths in reversed(expected.items())], CLUES)
    assert [suspect.sha for suspect in ranked] == list(map(sha, expected))
    assert [len(suspect.paths) for suspect in ranked] == [1, 1, 1, 0, 0, 0]


def test_the_ops_own_module_matches_whatever_it_is_called():
    assert rank_suspects([commit("a", "src/lib/ops/batched/__init__.py")], CLUES)[0].score == 1


def test_a_subject_breaks_a_tie_and_otherwise_the_newest_leads():
    commits = [commit("new", "a.py"), commit("old", "b.py"), commit("named", "c.py", subject="Speed up grouped GEMM")]
    assert [suspect.sha for suspect in rank_suspects(commits, CLUES)] == [sha("named"), sha("new"), sha("old")]


PACKAGING = commit("packaging", ".github/workflows/nightly.yml", "scripts/build_wheel.py", subject="Speed up packaging")
SHARED, OTHER = commit("shared", "lib/common.cuh"), commit("other", "lib/softmax.py")


@pytest.mark.parametrize(
    ("commits", "known", "named"),
    [
        ([PACKAGING], {"code_alone": True}, []),
        ([SHARED], {"code_alone": True}, ["shared"]),
        ([SHARED], {}, []),
        ([PACKAGING, SHARED], {"code_alone": True}, []),
        ([SHARED, OTHER], {"code_alone": True}, []),
        ([PACKAGING, SHARED, OTHER], {"measured": True}, ["shared", "other"]),
        ([SHARED, commit("own", "lib/grouped_gemm.py")], {"measured": True}, ["own"]),
    ],
)
def test_only_a_commit_that_something_points_to_is_a_suspect(commits, known, named):
    fields = name_suspects(commits, rank_suspects(commits, CLUES), **known)
    assert fields["suspects"] == [one.sha for one in fields["suspect_details"]] == list(map(sha, named))
    assert fields["commit_range"] == [one.sha for one in commits]


def test_a_commit_without_paths_is_neither_named_nor_ruled_out():
    commits = [SHARED, commit("unknown")]
    fields = name_suspects(commits, rank_suspects(commits, CLUES), code_alone=True)
    assert (fields["suspects"], fields["suspect_details"]) == ([sha("unknown")], [])
