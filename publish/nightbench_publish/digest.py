"""A digest in words, short enough for one screen, and as Markdown. The feed shows the same lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from nightbench_publish.highlights import fact, speedups
from nightbench_publish.text import link, one_line, prose
from nightbench_schemas.api import TrackedFinding
from nightbench_schemas.digest import Digest, TestbedDigest
from nightbench_schemas.summary import Counts
from nightbench_schemas.units import format_speedup, plural, short_hash

_MOST_NEW = 5
_MOST_CLOSED = 3
_MOST_NAMED = 4


@dataclass(frozen=True)
class Line:
    """Plain text: a label, which links to `url`, and what follows it."""

    label: str
    text: str
    url: str | None = None


@dataclass(frozen=True)
class Section:
    heading: str
    lines: list[Line]


def digest_markdown(digest: Digest) -> str:
    blocks = [f"## {link(prose(title(digest)), digest.url)}", prose(digest.headline)]
    for section in sections(digest):
        lines = (f"- **{link(prose(line.label), line.url)}:** {prose(line.text)}" for line in section.lines)
        blocks += [f"### {prose(section.heading)}", "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


def title(digest: Digest) -> str:
    whole_day = digest.since.time() == time() and digest.until - digest.since == timedelta(days=1)
    window = (
        _format_time(digest.since) if whole_day else f"{_format_time(digest.since)} to {_format_time(digest.until)} UTC"
    )
    return f"{digest.project}, {digest.branch}: {window}"


def sections(digest: Digest) -> list[Section]:
    """The digest's sections, one for each testbed."""
    return [Section(part.testbed, _lines(part, digest.url)) for part in digest.testbeds]


def _lines(part: TestbedDigest, url: str) -> list[Line]:
    lines = []
    if part.missed:
        usual = "" if part.missed[0].scheduled else " (it has no schedule, and usually reports every night)"
        lines.append(Line("Did not report", _named([_format_time(night.due) for night in part.missed]) + usual))
    if run := part.latest:
        which = f"Last of {part.runs:,} runs" if part.runs > 1 else "Run"
        which = f"Worst of {len(part.legs):,} legs ({one_line(part.legs[0].name, 80)})" if part.legs else which
        lines.append(Line(which, f"{run.status} at {short_hash(run.commit)}" if run.commit else run.status, run.url))
        # A failure's cause is among the findings below, and would stand here a second time.
        if run.status == "inconclusive" and not any(found.title in run.headline for found in part.opened):
            lines[-1] = Line(which, f"{lines[-1].text}. {run.headline}", run.url)
        lines.append(Line("Tests", _counts(run.tests, part.tests_change)))
        judged = f"; judged as {run.benchmarks.total + run.further_cases:,} cases" if run.further_cases else ""
        lines.append(Line("Benchmarks", _counts(run.benchmarks, part.benchmarks_change) + judged))
    if part.speed:
        mean, worst_case = format_speedup(part.speed.speedup), format_speedup(part.speed.worst.speedup)
        lines.append(Line("Speed", f"{mean} over {plural(part.speed.cases, 'case')}; at worst {worst_case}"))
    if part.improvements:
        # On a night with many findings, those need the screen.
        shown = part.improvements[: 1 if len(part.opened) > _MOST_CLOSED else None]
        lines.append(Line("Best improvements", speedups(shown)))
    closed = {finding.id for finding in part.closed}
    opened = {finding.id for finding in part.opened}
    lines += _findings("New", [finding for finding in part.opened if finding.id not in closed], _MOST_NEW, url)
    lines += _findings(
        "New and closed", [finding for finding in part.closed if finding.id in opened], _MOST_CLOSED, url
    )
    lines += _findings("Closed", [finding for finding in part.closed if finding.id not in opened], _MOST_CLOSED, url)
    if worst := part.worst_open:
        others = f", and {plural(part.still_open - 1, 'other finding')}" if part.still_open > 1 else ""
        lines.append(Line("Still open", _finding(worst, closed=False) + others, worst.url))
    if changes := _environment(part):
        lines.append(Line("Environment", _named(changes)))
    return lines


def _counts(counts: Counts, change: Counts | None) -> str:
    def counted(name: str) -> str:
        moved = getattr(change, name) if change else 0
        return f"{getattr(counts, name):,} {name}" + (f" ({moved:+,})".replace("-", "−") if moved else "")

    return ", ".join(map(counted, ("passed", "failed", "skipped")))


def _findings(label: str, findings: Sequence[TrackedFinding], most: int, url: str) -> list[Line]:
    """The most important findings. Kinds take turns, so that many slowdowns cannot hide a failure."""
    firsts = {finding.kind: finding.id for finding in reversed(findings)}.values()
    room = most if len(findings) <= most else most - 1
    chosen = [finding.id for finding in sorted(findings, key=lambda finding: finding.id not in firsts)[:room]]
    lines = [Line(label, _finding(each, closed=label != "New"), each.url) for each in findings if each.id in chosen]
    return [*lines, Line(label, f"{len(findings) - room:,} more", url)] if room < len(findings) else lines


def _finding(finding: TrackedFinding, *, closed: bool) -> str:
    text = one_line(finding.title, 160).removesuffix(".")
    if closed:
        return f"{text} ({finding.state})"
    facts = [f"put down to the {finding.blame}"] if finding.blame not in ("kernel", "unattributed") else []
    if finding.inherited:
        facts.append("from the default branch")
    if finding.investigation and finding.investigation.commit:
        facts.append(f"bisected to {short_hash(finding.investigation.commit)}")
    elif finding.suspect_details and not facts:
        facts.append(f"first suspect {short_hash(finding.suspect_details[0].sha)}")
    return f"{text} ({', '.join(facts)})" if facts else text


def _environment(part: TestbedDigest) -> list[str]:
    """Each key once, with every value that it took."""
    values: dict[str, list[object]] = {}
    for difference in part.environment_changes:
        for change in difference.changes:
            values.setdefault(change.key, [change.before]).append(change.after)
    return [f"{key} {' → '.join(one_line(fact(value), 24) for value in taken)}" for key, taken in values.items()]


def _named(things: Sequence[str]) -> str:
    rest = f" and {len(things) - _MOST_NAMED:,} more" if len(things) > _MOST_NAMED else ""
    return ", ".join(things[:_MOST_NAMED]) + rest


def _format_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
