import pytest

from nightbench_snapshots.errors import LimitError, SnapshotError
from tests.snapshots.helpers import read
from tests.snapshots.tables import LIGER, read_with, table, times

EXPECTED = {("t[n=1024]", "subject"): 1.25, ("t[n=2048]", "subject"): 2503.5}


def timed(content, **mapping):
    return read_with({"t.csv": content}, params="n", time="ms", **mapping)


@pytest.mark.parametrize(
    "content",
    [
        "n;ms\r\n1024;1,25\r\n2048;2503,5\r\n",
        "sep=;\nn;ms\n1.024;1,250\n2.048;2.503,5",
        'n,ms\n"1,024",1.25\n"2,048","2,503.5"\n',
        "Nightly results, March\n\n N \t MS \t\n\n1024\t1.25\t\n\t\t\n2048\t2503.5\t\nTotal\t2504.75\n",
        "n,ms\n1024,1.25\nn,ms\nms,n\n2503.5,2048\n",
        "```\nn,ms\n-,ms\n1024,1250 us\n\uff12048,2503.5ms\0\n```\n",
        ",n,ms\n0,1024.0,1.25\n1,2048.0,2.5035e3\n",
        "n,ms\n1024,1.25\n2048,2503.5\n".encode("utf-16"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    snapshot = timed(content)
    assert (times(snapshot), len(snapshot.cases), snapshot.incomplete) == (EXPECTED, 2, [])


def test_an_ambiguous_number_is_named_and_can_be_settled():
    with pytest.raises(SnapshotError, match='line 2: "1,250" is ambiguous'):
        timed("n;ms\n1;1,250\n")
    assert [list(times(timed("n;ms\n1;1,250\n", decimal=mark)).values()) for mark in ",."] == [[1.25], [1250]]


def test_decimal_commas_between_commas_are_refused():
    with pytest.raises(SnapshotError, match="line 2 has more cells"):
        timed("n,ms\n1,1,25\n")


def test_a_cut_off_row_is_no_reading():
    snapshot = timed("n,ms,note\n1,1.25,a\n2,25")
    assert (len(snapshot.cases), snapshot.incomplete) == (1, ["t.csv: the file is cut off in line 3."])


def test_a_table_is_within_the_limits():
    with pytest.raises(LimitError, match="max_json_values"):
        read({"t.csv": table(LIGER, {}, {})}, max_json_values=40)
    with pytest.raises(LimitError, match="max_cases"):
        read({"t.csv": table(LIGER, {}, {"x_value": 1})}, max_cases=1)


@pytest.mark.parametrize(
    ("content", "params", "cases"),
    [
        ("op,n,ms\nsum,8,1.5\nmean,8,2.5\nSum,,4\nTotal,8,4\n", "n", ["sum[n=8]", "mean[n=8]"]),
        ("op,ms\nadd,1.5\nsum,2.5\n", [], ["add", "sum"]),
        ("n,ms\n8,1.5\nmean,1.5\n", "n", ["op[n=8]"]),
    ],
)
def test_the_ops_sum_and_mean_are_told_from_totals(content, params, cases):
    assert read_with({"t.csv": content}, op="op", params=params, time="ms").cases.id == cases
