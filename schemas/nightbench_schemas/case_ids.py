"""What is added to a case's id to keep it apart from its namesakes, and what is taken out because it is chance."""

import hashlib
import re
from collections.abc import Iterable

EXECUTABLE = "executable"
"""The property that holds the path of a case's program, and the key of the label that is made from it."""

_LABEL = " @"
_MOST_IN_LABEL = 40
_LABELS_AT_END = re.compile(r" @\S.*(?<!\])$")

_ACCIDENTS = (
    # Python's default `repr`, and the id of a mock.
    (re.compile(r"(?<= at )0x[0-9a-fA-F]{6,16}\b|(?<= id=')\d{9,}(?=')"), "0x…"),
    # Where Linux and macOS put the heap, the stack and mapped memory. Masks such as 0x7fffffffffff are no addresses.
    (
        re.compile(r"(?<![0-9a-zA-Z])0x(?:0000)?(?![0-9a-fA-F]*(?:[fF]{8}|0{8}))[5-7f][0-9a-f]{11}(?![0-9a-zA-Z])"),
        "0x…",
    ),
    # Java's default `toString`.
    (re.compile(r"(?<=[\w;]@)(?=[0-9a-f]*\d)[0-9a-f]{6,8}(?=[\]),])"), "…"),
    (re.compile(r"pytest-of-[^/\\]+[/\\]+pytest-\d+(?:[/\\]+popen-gw\d+)?"), "pytest-…"),
    (re.compile(r"/var/folders/[^/]+/[^/]+/T(?=/)"), "/tmp"),
    # The names that `tempfile`, `mktemp`, Rust's `tempfile` and Go's `t.TempDir` make up.
    (re.compile(r"(?<=[/\\])(?:tmp[a-z0-9_]{8}|tmp\.[A-Za-z0-9]{10}|\.tmp[A-Za-z0-9]{6})(?![A-Za-z0-9_])"), "tmp…"),
    (re.compile(r"(?<=/tmp/)([A-Za-z_-]+)\d{8,10}(?=/)"), r"\1…"),
)
_CARD = re.compile(
    r"(?<![a-z])((?:cuda|hip|xpu|npu):|(?:device|gpu_id|device_id|device_index)[=:]|type='cuda', index=)(\d+)\b",
    re.IGNORECASE,
)
_SUSPICIOUS = re.compile(r"0x|@|tmp|pytest-of-|/var/folders/| id='")


def with_label(case: str, label: str) -> str:
    """The id of one implementation, package or matrix leg of a case: `gemm[4096] @python=3.11`."""
    return f"{case}{_LABEL}{label}"


def without_labels(case: str) -> str:
    return case.partition(_LABEL)[0]


def id_in_harness(case: str) -> str:
    """The id as its harness wrote it. The ` @` of `mul[a @ b]` starts no label."""
    return _LABELS_AT_END.sub("", case)


def id_in_snapshot(case: str, implementation: str | None) -> str:
    """The id that a report's case has in its files, where all of the library's implementations share one."""
    return case.removesuffix(with_label("", implementation)) if implementation else case


def label_value(value: object) -> str:
    """A value as it stands in a label: on one line, and ending in a hash if it is long."""
    text = " ".join(str(value).replace("@", " ").split())
    if len(text) <= _MOST_IN_LABEL:
        return text
    return f"{text[: _MOST_IN_LABEL - 9]}…{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def split_settings(case: str) -> tuple[str, dict[str, str]]:
    """The id without its labels of the form `key=value`, and those."""
    first, *labels = case.split(_LABEL)
    settings = {key: value for key, equals, value in (label.partition("=") for label in labels) if equals}
    return _LABEL.join([first, *(label for label in labels if "=" not in label)]), settings


def steady_path(path: str) -> str:
    """The text without addresses and the made-up parts of temporary paths."""
    if _SUSPICIOUS.search(path):
        for pattern, replacement in _ACCIDENTS:
            path = pattern.sub(replacement, path)
    return path


def steady_id(case: str) -> str:
    """The id without what differs from run to run by chance: addresses, temporary paths and the number of a card."""
    # Cards are numbered as they appear, so a copy between two stays apart from a copy within one.
    cards: dict[str, int] = {}
    return _CARD.sub(lambda match: f"{match[1]}#{cards.setdefault(match[2], len(cards))}", steady_path(case))


def steady_names(cases: Iterable[str]) -> dict[str, str]:
    """For each id of one process, a name that its case has in every process. Look-alikes are numbered in order."""
    alike: dict[str, list[str]] = {}
    for case in dict.fromkeys(cases):
        alike.setdefault(steady_path(case), []).append(case)
    return {
        case: f"{name} ({number} of {len(group)})" if len(group) > 1 else name
        for name, group in alike.items()
        for number, case in enumerate(group, 1)
    }
