"""An open finding, with what is needed to tell when it is over."""

from typing import Literal, NamedTuple

from nightbench_schemas.base import Model
from nightbench_schemas.report import Finding, Level
from nightbench_schemas.units import plural
from nightbench_verdicts.wording import change_of, describe, journey

Watch = Literal[
    "level", "failing", "flaky", "skipped", "absent", "metric", "rival", "rival_error", "impossible", "shift", "once"
]
"""What its cases must do to recover."""

_ONE_IDLE, _ALL_IDLE = " (no longer runs)", " (they no longer run)"
_NOTHING_SHOWS = "Its cases have vanished or are skipped, so nothing shows whether they recovered."


class Member(NamedTuple):
    """A case of a finding."""

    serial: int
    id: str
    note: str = ""
    """What the title says of it when it is the worst."""
    about: str = ""
    """The metric that got worse, or the rival or metric that is gone."""
    good: float = 0
    """The level to get back to."""
    value: float | None = None
    """The reading that got worse."""
    unit: str = ""
    gap: float = 0
    """How far it was from `good`, as a logarithm."""
    offset: float = 0
    """The series' `offset` and `blur` at the time."""
    blur: float = 0
    noise: float = 0
    """The relative change that counted for it at the time."""
    idle: bool = False
    """Whether it has vanished or is skipped, so that nothing can show its recovery."""
    explanation: str = ""
    """What differed from its base."""


class Tracked(Model):
    finding: Finding
    """Without its title and cases, which follow the members."""
    watch: Watch
    members: list[Member] = []
    """The worst first."""
    predicate: str = ""
    """What the title says of all members together, or the whole title of a finding about the run."""
    experimental: bool = False
    gradual: bool = False
    withholds_pass: bool = False
    """Whether the run that opens it is inconclusive for it."""
    weight: float = 0
    """Added to its rank, for what its kind and size do not show."""

    def updated(self, **changes: object) -> "Tracked":
        """A copy with some of the finding's fields replaced."""
        return self.model_copy(update={"finding": self.finding.model_copy(update=changes)})

    @property
    def running_first(self) -> list[Member]:
        """The members in the order that a reader gets them. A case that no longer runs does not speak for the rest."""
        return sorted(self.members, key=lambda member: member.idle)

    @property
    def dormant(self) -> bool:
        """Cases that vanished are news on their first night, and afterwards only if a file was lost."""
        if self.watch == "absent":
            return self.finding.runs > 1 and not self.weight
        return bool(self.members) and all(member.idle for member in self.members)

    def shown(self) -> Finding:
        members, evidence = self.running_first, self.finding.evidence
        cases, change = [member.id for member in members], self.finding.change
        if self.watch in ("shift", "once") or not cases:
            title = self.predicate
        elif note := (worst := members[0]).note:
            if worst.value is not None:
                note = f"{note} {journey(worst.good, worst.value, worst.unit)}"
                change = change_of(worst.good, worst.value)
            more = f", with {plural(len(cases) - 1, 'more case')}" if len(cases) > 1 else ""
            title = f"{describe(cases[:1])} {note}{more}{self.predicate}"
        else:
            title = f"{describe(cases)} {self.predicate}"
        if explanation := next((member.explanation for member in members[:1]), "") or None:
            evidence = [explanation, *evidence]
        if self.dormant and self.watch != "absent":
            title += _ONE_IDLE if len(cases) == 1 else _ALL_IDLE
            evidence = [*evidence, _NOTHING_SHOWS]
        levels = {
            one.id: Level(metric=one.about, base=one.good, value=one.value, unit=one.unit, noise=one.noise)
            for one in members
            if one.value is not None
        }
        shown = {"title": title, "cases": cases, "change": change, "evidence": evidence, "levels": levels}
        return self.finding.model_copy(update=shown | {"dormant": self.dormant, "explanation": explanation})


def awake(finding: Finding) -> Finding:
    """A finding as its last report showed it, without the words for a dormant one: its cases have since run again."""
    title = finding.title.removesuffix(_ONE_IDLE).removesuffix(_ALL_IDLE)
    evidence = [sentence for sentence in finding.evidence if sentence != _NOTHING_SHOWS]
    return finding.model_copy(update={"title": title, "evidence": evidence, "dormant": False})
