"""A project's navigation: its pages in groups, without those that have nothing to show."""

from collections.abc import Collection
from dataclasses import dataclass

from nightbench_service.reporting.features import Feature


@dataclass(frozen=True)
class Tab:
    name: str
    """A page's template sets `tab` to this."""
    path: str
    needs: Feature | None = None


@dataclass(frozen=True)
class TabGroup:
    name: str
    tabs: list[Tab]
    is_current: bool


_GROUPS = {
    "Overview": [Tab("Overview", "")],
    "Findings": [Tab("Findings", "/findings"), Tab("Health", "/health", "runs"), Tab("Triage", "/triage", "triage")],
    "Runs": [Tab("Runs", "/runs"), Tab("Compare", "/compare", "runs"), Tab("Jobs", "/jobs", "fleet")],
    "Performance": [
        Tab("Scorecard", "/scorecard", "benchmarks"),
        Tab("Rivals", "/rivals", "rivals"),
        Tab("Roofline", "/roofline", "work"),
        Tab("Compile time", "/compile", "compile_times"),
    ],
    "Reports": [Tab("Digest", "/digest", "runs"), Tab("Sign-off", "/signoff", "runs")],
}


def tab_groups(features: Collection[Feature], current: str | None) -> list[TabGroup]:
    """The tabs to show. That of the page at hand is always among them."""
    groups = []
    for name, tabs in _GROUPS.items():
        if shown := [tab for tab in tabs if tab.needs is None or tab.needs in features or tab.name == current]:
            groups.append(TabGroup(name, shown, current in [tab.name for tab in shown]))
    return groups
