"""Diagnoses a failed case: its summary, its signature, and whether the kernel, a rival or the machine is to blame."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from nightbench_schemas.report import Blame
from nightbench_verdicts.wording import shorten

_MACHINE_FAULTS = {"oom_killed": "its process was killed from outside", "disk_full": "the disk was full"}
_KERNEL_FAULTS = {"crash": "its process crashed", "hang": "it hung", "device_fault": "it faulted on the device"}

_MACHINE = re.compile(
    r"no space left on device|disk quota exceeded|read-only file system|stale file handle"
    r"|devices?(\(s\))? (is/are|are|is) busy|cudaErrorDevicesUnavailable|\bgpu is (busy|lost)|fallen off the bus"
    r"|no (cuda|hip) gpus are available|no (cuda|rocm)-capable device|driver/library version mismatch"
    r"|cuda driver (initialization failed|version is insufficient)|failed to initialize nvml|uncorrectable (ecc|nvlink)"
    r"|\bsigkill\b|(signal|exit ?code:?|status) (-?9|137)\b|\boom[- ]?kill"
    r"|(worker|process)\b.{0,40}\bkilled\b|^killed$",
    re.IGNORECASE | re.MULTILINE,
)
_DEVICE_FAULT = (
    r"illegal (memory access|instruction)|device-side assert|misaligned address|unspecified launch failure"
    r"|memory access fault"
)
_KERNEL = re.compile(
    r"not close|mismatched elements|allclose|assert_close|not equal to tolerance|max[_ ]abs[_ ](err|diff)"
    rf"|{_DEVICE_FAULT}|differs? from the reference",
    re.IGNORECASE,
)
_CRASH = re.compile(
    rf"{_DEVICE_FAULT}|segmentation fault|segfault|\bsig(segv|abrt|bus|ill|fpe)\b|core dumped|\bcrashed\b",
    re.IGNORECASE,
)
_OUT_OF_MEMORY = re.compile(r"total capacity of ([\d.]+) GiB")
_OTHER_PROCESS = re.compile(r"Process \d+ has ([\d.]+) GiB memory in use")
_FRAME = re.compile(r'^(?:\s*File "([^"\n]+)", line \d+, in (\S+)|(\S+\.\w+):\d+:(?: in (\S+))?)', re.MULTILINE)
_DEFINITION = re.compile(r"^\s*def (\w+)\(", re.MULTILINE)
_RIVAL_FUNCTION = re.compile(r"baseline|rival", re.IGNORECASE)
_SHARED_NAMES = {"torch", "pytorch", "triton", "cuda", "ref", "baseline", "eager", "compile", "jit", "numpy"}
"""Words in rivals' names that also stand for code which the subject runs on."""
_VARIABLE = re.compile(r"0x[0-9a-f]+|(?<![\w.])/[^\s'\":]+|(?<![a-z\d])[-+]?\d[\d.]*(e[-+]?\d+)?|\b(nan|inf)\b")
_WORD = re.compile(r"[\w#.+-]+")
_ENDING = re.compile(r"\b(?:exit ?(?:code|status|value)|return ?code|signal)[\s:=]+(-?\d{1,3})\b", re.IGNORECASE)
NO_MESSAGE = "no message"


@dataclass(frozen=True)
class Failure:
    summary: str
    signature: str
    """The summary without what differs between cases of one cause."""
    blame: Blame
    evidence: str = ""
    crashed: bool = False

    @property
    def excused(self) -> bool:
        return self.blame in ("rival", "machine")


@dataclass(frozen=True)
class FailedCase:
    """What is known of a failed case."""

    message: str
    details: str = ""
    fault: str = ""
    packages: Collection[str] = ()
    """The names that the library's own code has in paths."""
    subject_timed: bool = False
    rivals: Collection[str] = ()
    """The rivals that it had before and that were not timed now."""


def summarise(message: str) -> str:
    """The first line of the message that is not blank, shortened."""
    return shorten(next((line.strip() for line in message.splitlines() if line.strip()), ""), 200)


def signature(summary: str) -> str:
    """The summary with numbers, lists of numbers, addresses and absolute paths blanked, for grouping failures."""
    blanked = _VARIABLE.sub("#", summary.lower())
    return re.sub(r"#([\s,]+#)+", "#", blanked)[:120]


def failure_mode(summary: str) -> str:
    """What must differ for a case to have failed in a new way: the start of the signature, without words that vary.

    Any word with a digit in it may be a hash, a temporary name or a card's number, which differ from night to night.
    An exit status or a signal is kept, since it can be all that tells a failed check from a crash.
    """
    words = _WORD.sub(lambda word: "#" if re.search(r"[\d#]|^tmp", word[0]) else word[0], signature(summary))
    return " ".join([words[:80], *_ENDING.findall(summary)])


def diagnose(case: FailedCase) -> Failure:
    """Assigns blame from what was raised and where. Source code quoted in the traceback is ignored."""
    raised = [line[1:].strip() for line in case.details.splitlines() if line.startswith("E ")]
    last_line = case.details.strip().rpartition("\n")[2]
    summary = summarise(case.message) or summarise("\n".join([*raised, last_line])) or NO_MESSAGE
    said = "\n".join([case.message, *raised] if case.message or raised else [last_line])[:20_000]
    # `pytest.fail` puts this before its message, and every sentence that quotes it already says "failed".
    summary = summary.removeprefix("Failed: ")
    blame, evidence = _attribute(case, said)
    crashed = case.fault in _KERNEL_FAULTS or bool(_CRASH.search(said))
    return Failure(summary, signature(summary), blame, evidence, crashed)


def _attribute(case: FailedCase, said: str) -> tuple[Blame, str]:
    if case.fault in _MACHINE_FAULTS:
        return "machine", _MACHINE_FAULTS[case.fault]
    if wrong := _KERNEL.search(said):
        return "kernel", f'the error says "{wrong[0]}"'
    # An assertion that merely compares texts can quote any error.
    asserted = said.startswith(("assert", "AssertionError", "Failed:"))
    if not asserted and (broken := _MACHINE.search(said)):
        return "machine", f'the error says "{broken[0]}"'
    if (capacity := _OUT_OF_MEMORY.search(said)) and "this process" in said:
        others = sum(map(_number, _OTHER_PROCESS.findall(said)))
        if others > _number(capacity[1]) / 4:
            return "machine", f"other processes held {others:.0f} GiB of the card's memory"
    if case.fault in _KERNEL_FAULTS:
        return "kernel", _KERNEL_FAULTS[case.fault]

    frames = [(found[1] or found[3], found[2] or found[4] or "") for found in _FRAME.finditer(case.details)]
    own = [path for path, _ in frames if _in_packages(path, case.packages)]
    if not asserted and (sign := _sign_of_rival(case, said, frames, bool(own))):
        return "rival", sign
    if own:
        return "kernel", f"the traceback passes through {shorten(own[-1], 120)}"
    return ("kernel", "one of the test's own checks failed") if asserted else ("unattributed", "")


def _in_packages(path: str, packages: Collection[str]) -> bool:
    """A checkout is often named after the library, so its tests, benchmarks and environment are told apart."""
    folders = path.lower().split("/")[:-1]
    inside = next((folders[index + 1 :] for index in reversed(range(len(folders))) if folders[index] in packages), None)
    return inside is not None and not any(folder.startswith(("test", "bench", ".venv", "venv")) for folder in inside)


def _sign_of_rival(case: FailedCase, said: str, frames: list[tuple[str, str]], through_subject: bool) -> str:
    if through_subject:
        return ""
    timed = "the subject had been timed, and " if case.subject_timed else ""
    place = "\n".join([said, *(path for path, _ in frames)]).lower().replace("-", "_")
    for rival in sorted(case.rivals):
        name = rival.lower().replace("-", "_")
        distinct = len(name) >= 3 and not _SHARED_NAMES.issuperset(name.split("_"))
        if distinct and re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", place):
            return f"{timed}the error names the rival {rival}"
    if not case.subject_timed:
        return ""
    functions = [function for _, function in frames] + _DEFINITION.findall(case.details)[-1:]
    if inside := next((name for name in functions if _RIVAL_FUNCTION.search(name) and "test" not in name), None):
        return f"{timed}the error was raised in {inside}()"
    if case.rivals:
        return f"{timed}its rival {min(case.rivals)} was not"
    return ""


def _number(text: str) -> float:
    return float(found[0]) if (found := re.match(r"\d+(\.\d+)?", text)) else 0.0
