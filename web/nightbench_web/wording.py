"""The words, icons and colours of verdicts and states on pages. A colour always comes with a word."""

import re
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from markupsafe import Markup, escape

from nightbench_schemas.report import CaseReport, Report, Verdict
from nightbench_schemas.units import format_against, format_share, format_speedup, format_value, plural, three_digits


class Label(NamedTuple):
    word: str
    icon: str
    tone: str


class Remark(NamedTuple):
    word: str
    meaning: str


VERDICTS: dict[Verdict, Label] = {
    "broke": Label("Broke", "cross", "bad"),
    "regressed": Label("Regressed", "up", "bad"),
    "still_failing": Label("Still failing", "cross", "warn"),
    "flaky": Label("Flaky", "shuffle", "warn"),
    "newly_skipped": Label("Newly skipped", "skip", "warn"),
    "missing": Label("Missing", "gap", "warn"),
    "fixed": Label("Fixed", "check", "good"),
    "improved": Label("Improved", "down", "good"),
    "environment": Label("Environment", "chip", "info"),
    "inconclusive": Label("Inconclusive", "question", "quiet"),
    "new": Label("New", "plus", "quiet"),
    "unchanged": Label("Unchanged", "equal", "quiet"),
}
"""In the order in which they deserve attention."""

STATES = {
    "pass": Label("Pass", "check", "good"),
    "fail": Label("Fail", "cross", "bad"),
    "inconclusive": Label("Inconclusive", "question", "warn"),
    "passed": Label("Passed", "check", "good"),
    "failed": Label("Failed", "cross", "bad"),
    "skipped": Label("Skipped", "skip", "quiet"),
    "open": Label("Open", "dot", "warn"),
    "recovered": Label("Recovered", "check", "good"),
    "accepted": Label("Accepted", "check", "info"),
    "removed": Label("Cases removed", "gap", "quiet"),
    "settled": Label("Settled", "equal", "quiet"),
    "not_run": Label("Not run", "gap", "warn"),
    "online": Label("Online", "check", "good"),
    "offline": Label("Offline", "gap", "warn"),
    "queued": Label("Queued", "clock", "quiet"),
    "running": Label("Running", "play", "info"),
    "done": Label("Done", "check", "good"),
    "cancelled": Label("Cancelled", "skip", "quiet"),
    "confirming": Label("Measuring again", "play", "info"),
    "bisecting": Label("Bisecting", "play", "info"),
    "confirmed": Label("Confirmed", "target", "bad"),
    "not_reproduced": Label("Not reproduced", "equal", "quiet"),
    "environment": Label("Environment", "chip", "info"),
    "pending": Label("Pending", "clock", "quiet"),
    "bad": Label("Bad", "cross", "bad"),
    "good": Label("Good", "check", "good"),
    "mixed": Label("Mixed", "shuffle", "warn"),
}

KINDS = {
    "regression": Label("Regression", "up", "bad"),
    "failure": Label("Failure", "cross", "bad"),
    "accuracy": Label("Accuracy", "target", "bad"),
    "metric": Label("Metric", "up", "warn"),
    "shift": Label("Whole run", "chip", "info"),
    "missing": Label("Missing", "gap", "warn"),
    "impossible": Label("Impossible", "bolt", "warn"),
    "flaky": Label("Flaky", "shuffle", "warn"),
    "skipped": Label("Skipped", "skip", "warn"),
    "missed_night": Label("Missed night", "clock", "warn"),
}

CERTAINTIES = {"confirmed": "Confirmed", "observed": "Seen once", "insufficient": "Little evidence"}
BLAMES = {
    "kernel": "The kernel",
    "rival": "A rival",
    "machine": "The machine",
    "environment": "The environment",
    "unattributed": "Not attributed",
}
ABOVE_ROOF = {
    "impossible": Remark("impossible", "faster than the datasheet allows, so its time or its stated work is wrong"),
    "cache": Remark("from cache", "its data is small enough to have stayed in the cache, which is faster than memory"),
    "measured_ceiling": Remark("over the calibration", "it beats the measured ceiling, which is no hard limit"),
    "rounding": Remark("within rounding", "it is at the roof, within the rounding of its time and of the peak"),
}
MAIN_FACTS = ("driver", "cuda", "rocm", "torch", "sm_clock_mhz", "memory_clock_mhz", "power_limit_w", "image_digest")
"""The keys of the environment that an overview has room for."""
_METRIC_TITLES = {"tflops": "Throughput", "bandwidth_tbs": "Bandwidth", "peak_memory_bytes": "Peak memory"}
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
JOB_KINDS = {"run": "Run", "pull_request": "Pull request", "confirm": "Confirmation", "bisect": "Bisection step"}
DECISIONS = {
    "acknowledge": "Acknowledged",
    "accept": "Accepted as the new level",
    "mute": "Muted",
    "link": "Linked an issue",
    "alias": "Aliased a case",
    "invalidate": "Marked a run invalid",
    "break": "Marked a break in history",
}


def sentence_case(name: str) -> str:
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def sentence(message: str) -> str:
    """Turns an error message into a sentence, with a capital and a full stop."""
    return message[:1].upper() + message[1:] + ("" if message.endswith((".", "?")) else ".")


def with_code(text: str) -> Markup:
    """Renders a docstring or an explanation as HTML. Backticks are its only markup."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def further_reasons(report: Report) -> list[str]:
    """The report's reasons, without those that repeat its headline or a finding's title."""
    said = {report.headline.rstrip("."), *(finding.title.rstrip(".") for finding in report.findings)}
    return [reason for reason in report.reasons if reason.rstrip(".") not in said]


def standing(ratio: float, rival: str | None = None, *, timed: bool = True) -> str:
    """The ratio of the subject's time to a rival's in words, such as "2.50× slower" or "2.50× slower than torch"."""
    speedup = 1 / ratio if ratio > 0 else 1
    return format_speedup(speedup, timed=timed) if rival is None else format_against(speedup, rival, timed=timed)


def compared_readings(case: CaseReport) -> tuple[str, str]:
    """The subject's reading and the rival's that a standing compares. The first need not be the case's own `value`."""
    assert case.standing is not None
    if case.standing.metric == case.metric:
        return format_value(case.value, case.unit), format_value(case.standing.value, case.unit)
    return format_value(case.standing.value * case.standing.ratio), format_value(case.standing.value)


def metric_title(name: str) -> str:
    """A declared metric keeps the name that its team gave it, with a capital if that is one word."""
    return _METRIC_TITLES.get(name, sentence_case(name) if name.isalpha() else name)


def parameter(value: object) -> str:
    """A parameter's value as it was written; "unset" for a case without it."""
    return "unset" if value is None else f"{value:,}" if type(value) is int else str(value)


def state_label(state: str) -> Label:
    """The label of a run's status, a case's outcome, or the state of a finding, a job or an investigation."""
    return STATES.get(state) or Label(sentence_case(state), "dot", "quiet")


def kind_label(kind: str) -> Label:
    return KINDS.get(kind) or Label(sentence_case(kind), "dot", "warn")


def case_name(case_id: str) -> str:
    return case_id.partition("::")[2] or case_id


def case_module(case_id: str) -> str:
    module, _, name = case_id.partition("::")
    return module if name else ""


def day(moment: date) -> str:
    return f"{moment.day} {_MONTHS[moment.month - 1]} {moment.year}"


def day_and_time(moment: datetime) -> str:
    """The date and time. Midnight is left out, because it stands for a snapshot that gave only a date."""
    at = moment.time()
    return day(moment) if at == time.min else f"{day(moment)}, {at.isoformat('minutes')} UTC"


def span(seconds: float) -> str:
    """A length of time, in the largest unit that fits twice."""
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    unit, size = next((unit for unit in units if seconds >= 2 * unit[1]), ("second", 1))
    return plural(int(seconds // size), unit)


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    return f"in {span(-seconds)}" if seconds <= -60 else "just now" if seconds < 10 else f"{span(seconds)} ago"


def file_size(size: int) -> str:
    unit, factor = next((unit for unit in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if size >= unit[1]), ("", 1))
    return f"{three_digits(size / factor)} {unit}" if unit else plural(size, "byte")


def number(value: object) -> str:
    """A reading of any size, or a property's text as it is."""
    if not isinstance(value, float):
        return "–" if value is None else f"{value:,}" if type(value) is int else str(value)
    if value and not 1e-3 <= abs(value) < 1e7:
        return f"{value:.2e}"
    return f"{value:,.0f}" if value.is_integer() else three_digits(value)


def percent(share: float | None) -> str:
    return "–" if share is None else format_share(share)


def shortened(text: str, most: int) -> str:
    """Cuts out the middle of a long text: a traceback names the test at its start and the fault at its end."""
    return text if len(text) <= most else f"{text[: most // 3]}\n[…]\n{text[-(most - most // 3) :]}"
