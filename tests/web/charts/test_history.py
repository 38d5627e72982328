from datetime import timedelta

import pytest

from nightbench_schemas.api import CasePoint
from nightbench_service.links import Links
from nightbench_web.addresses import Addresses
from nightbench_web.charts.history import error_chart, history_chart
from tests.support.nights import FIRST_NIGHT
from tests.web.reading import traces

URL = Addresses(Links(""))


def points(*described):
    """Newest first, from descriptions that are oldest first."""
    usual = {"commit": None, "outcome": "passed", "verdict": "unchanged", "unit": "ms", "metric": "latency_ms"}
    return [
        CasePoint(run_id=at + 1, date=FIRST_NIGHT + timedelta(at), **usual | fields)
        for at, fields in enumerate(described)
    ][::-1]


def test_band_steps_rivals_and_environment_changes_in_a_readable_unit():
    history = points(
        {"value": 0.002, "rivals": {"torch": 0.003}},
        {"value": None, "outcome": None, "verdict": "missing"},
        {"value": 0.004, "base": 0.002, "noise": 0.1, "verdict": "regressed", "environment_changes": ["driver"]},
    )
    figure = history_chart(history, "ours", 3, URL)
    drawn = traces(figure)
    assert (figure["layout"]["yaxis"]["title"]["text"], figure["layout"]["yaxis"]["type"]) == ("µs", "linear")
    assert (drawn["ours"]["x"], drawn["ours"]["y"], drawn["torch"]["y"]) == ([0, 2], [2, 4], [3])
    assert [link[-7:] for link in drawn["ours"]["customdata"]] == ["/runs/1", "/runs/3"]
    assert max(filter(None, drawn["Noise band"]["y"])) == pytest.approx(2.2)
    assert (drawn["Regressed"]["x"], drawn["Environment changed"]["x"]) == ([2], [1.5])
    assert "Improved" not in drawn


def test_the_line_breaks_between_unlike_metrics():
    history = points(
        {"value": 1, "rivals": {"torch": 3}}, {"value": 2, "rivals": {"torch": 4}, "metric": "device_busy_ms"}
    )
    drawn = traces(history_chart(history, "ours", None, URL))
    assert (drawn["ours"]["y"], drawn["torch"]["y"]) == ([1, None, 2], [3, None, 4])


@pytest.mark.parametrize(("values", "scale"), [((1, 30), "log"), ((0, 30), "linear"), ((5, 5), "linear")])
def test_a_wide_range_gets_a_logarithmic_axis_where_one_is_possible(values, scale):
    figure = history_chart(points(*({"value": value} for value in values)), None, None, URL)
    assert figure["layout"]["yaxis"]["type"] == scale


def test_there_is_no_chart_of_nothing():
    assert history_chart(points({}), None, None, URL) is None
    assert error_chart(points({"value": 1}), None, URL) is None
