"""The triage decisions that change verdicts, in the form that the engine takes them."""

from dataclasses import dataclass, field

from nightbench_schemas.report import Finding


@dataclass(frozen=True)
class Decisions:
    """What people decided about one testbed. It holds no id of a run or finding, so it survives a replay."""

    accepted: frozenset[tuple[str, str | None]] = frozenset()
    """(case, first bad commit): any change there is accepted. The case is "" for a finding without cases."""
    aliases: dict[str, str] = field(default_factory=dict)
    """A case's new id, to the old id whose history it continues."""
    findings: tuple[Finding, ...] = ()
    """Accepted findings. Each covers its cases' levels or their failure, and nothing worse or different."""
