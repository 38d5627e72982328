"""Checks figures against `plotly.graph_objects`, which the pages do without because it is slow."""

import inspect
import json
import pkgutil
from functools import cache
from importlib import import_module

import plotly.graph_objects

from nightbench_web import charts


@cache
def validate_figure(text):
    """Fails unless Plotly accepts the JSON unchanged: plotly.js ignores shorthands that only Python expands."""
    accepted = plotly.graph_objects.Figure(json.loads(text))
    accepted.layout.template = None
    assert _without_empty_lists(json.loads(accepted.to_json())) == _without_empty_lists(json.loads(text))


def _without_empty_lists(figure):
    """Plotly leaves out an empty list of shapes or annotations."""
    return figure | {"layout": {key: value for key, value in figure["layout"].items() if value != []}}


class ChartRecorder:
    """Finds every `…_chart` function of the chart modules, and records the figures that each one builds."""

    def __init__(self, monkeypatch):
        self._built = {}
        for found in pkgutil.walk_packages(charts.__path__, f"{charts.__name__}."):
            if found.name != f"{charts.__name__}.figure":
                self._watch(import_module(found.name), monkeypatch)

    def _watch(self, module, monkeypatch):
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and name.endswith("_chart"):
                self._built[function.__code__] = []

        def record(*arguments, **options):
            figure = charts.figure.figure(*arguments, **options)
            for caller in inspect.stack(context=0):
                self._built.get(caller.frame.f_code, []).append(figure)
            return figure

        monkeypatch.setattr(module, "figure", record, raising=False)

    def missing_from(self, figures):
        """The names of the charts that built none of `figures`."""
        sent = {code.co_name: json.loads(json.dumps(built)) for code, built in self._built.items()}
        assert "history_chart" in sent
        return {name for name, built in sent.items() if not any(one in figures for one in built)}
