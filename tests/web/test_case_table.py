import pytest

from nightbench_schemas.report import CaseReport
from nightbench_verdicts.case_list import CaseList
from nightbench_web.case_table import ROWS, CaseQuery, CaseTable, TablePage


def case(name, op, verdict="unchanged", change=None):
    value = None if change is None else 1 + change
    return CaseReport(id=f"m::{name}", op=op, outcome="passed", verdict=verdict, reason="", change=change, value=value)


CASES = CaseList.of(
    [
        case("a", "add", change=0.001),
        case("b", "gemm", "regressed", 0.1),
        case("c", "gemm"),
        case("d", "norm", "regressed", 2),
        case("e", "add", "improved", -0.5),
        case("f", None, "broke"),
    ],
)


def names(significant=False, **query):
    return "".join(one.id[-1] for one in CaseTable(CASES, CaseQuery(**query), significant=significant))


@pytest.mark.parametrize(
    ("query", "order"),
    [
        ({}, "fdbeac"),
        ({"sort": "name"}, "aebcfd"),
        ({"sort": "-change"}, "dbaecf"),
        ({"sort": "change"}, "eabdcf"),
        ({"q": "GEMM"}, "bc"),
        ({"op": "add", "verdict": ["improved", "broke"]}, "e"),
        ({"show": "significant"}, "fdbe"),
    ],
)
def test_order_and_filters(query, order):
    assert names(**query) == order


def test_a_search_looks_beyond_what_is_significant():
    assert (names(True), names(True, q="gemm"), names(True, show="all")) == ("fdbe", "bc", "fdbeac")


def test_an_ops_news_stands_apart_from_the_rest_of_it():
    groups = CaseTable(CASES, CaseQuery()).groups()
    assert [op for op, _, _ in groups] == ["m", "norm", "gemm", "add", "add", "gemm"]


def test_counts_follow_the_search_and_not_the_verdict():
    table = CaseTable(CASES, CaseQuery(q="gemm", verdict=["regressed"]))
    assert (table.counts, table.news, table.searched) == ({"regressed": 1, "unchanged": 1}, 1, 2)


def test_pages_cover_every_row_once_and_the_last_stands_for_those_beyond():
    rows = list(range(2 * ROWS + 1))
    assert [row for number in (1, 2, 3) for row in TablePage.of(rows, number).rows] == rows
    assert (TablePage.of(rows, 99).number, TablePage.of([], 1).pages) == (3, 1)
