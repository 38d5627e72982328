from datetime import timedelta

import pytest

from tests.support.nights import FIRST_NIGHT, commit, night, sha
from tests.support.servers import sqlite_only

pytestmark = sqlite_only


def made(one, day):
    return one.model_copy(update={"committed_at": FIRST_NIGHT + timedelta(days=day)})


ANCESTRIES = {
    "pushed": ([commit("old", 1)], [commit("new", "between"), commit("between", "old"), commit("old", 1)]),
    "shallow": ([commit("old", 1)], [commit("new", "old")]),
    "amended": ([made(commit("old", 1), 2)], [made(commit("new", 1), 3)]),
    "wrong clock": ([made(commit("old", 1), 30_000)], [made(commit("new", 1), 4.5)]),
    "unknown": ([], []),
}


def shown(api):
    """The commit that the list, a comparison, the page and the overview each take for the pull request's."""
    page, overview = (api.http.get(path).text for path in ("/kernels/pull/7", "/kernels"))
    return [
        api.get("/projects/kernels/runs", pr=7)["items"][0]["commit"],
        api.get("/projects/kernels/compare/main...pr:7")["run"]["commit"],
        *(sha("new") if "gemm" in text and "slowed" in text else sha("old") for text in (page, overview)),
    ]


@pytest.mark.parametrize(
    ("ancestry", "jobs"),
    [
        *((name, ["new", "old"]) for name in ("pushed", "shallow", "amended")),
        *((name, ["old", "new", "old"]) for name in ("unknown", "wrong clock")),
    ],
)
def test_the_newest_commit_is_the_result_however_late_an_older_one_reports(api, ancestry, jobs):
    api.upload(night(1))
    commits = dict(zip(("old", "new"), ANCESTRIES[ancestry], strict=True))
    for day, name in enumerate(jobs, 4):
        slow = {"gemm": 10} if name == "new" else None
        api.upload(night(day, commit=sha(name), commits=commits[name], slow=slow), pr=7, merge_base=sha(1))

    assert shown(api) == [sha("new")] * 4
    gates = [api.get(f"/projects/kernels/commits/{sha(name)}/gate", pr=7) for name in ("new", "old")]
    assert [(gate["status"], gate["newer_commit"]) for gate in gates] == [("fail", None), ("pass", sha("new"))]
