"""The checks of figures fail when they should."""

import pytest

from nightbench_web.charts import coverage
from tests.support.servers import sqlite_only
from tests.web.figures import ChartRecorder
from tests.web.reading import read
from tests.web.showcase import showcase_night

pytestmark = sqlite_only


@pytest.fixture
def http(api):
    """A service in the test's own process, where its charts can be patched."""
    api.upload(showcase_night(1))
    return api.http


@pytest.mark.parametrize(
    ("fault", "error", "said"),
    [
        ({"tickfromat": "%"}, ValueError, "tickfromat"),
        ({"type": "logarithmic"}, ValueError, "logarithmic"),
        ({"gridcolor": "--grid"}, ValueError, "gridcolor"),
        ({"title_text": "Covered"}, AssertionError, None),
    ],
)
def test_a_page_with_an_invalid_figure_cannot_be_read(http, monkeypatch, fault, error, said):
    assert read(http, "/kernels/health").figures
    monkeypatch.setattr(coverage, "axis", lambda *_, **__: fault)
    with pytest.raises(error, match=said):
        read(http, "/kernels/health")


def test_a_chart_is_missing_until_a_page_shows_it(http, monkeypatch):
    charts = ChartRecorder(monkeypatch)
    figures = read(http, "/kernels/health").figures
    assert charts.missing_from([]) - charts.missing_from(figures) == {"coverage_chart"}
    assert {"history_chart", "error_chart", "roofline_chart"} <= charts.missing_from(figures)
