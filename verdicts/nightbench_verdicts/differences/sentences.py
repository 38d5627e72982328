"""What differs from the base, in one sentence. Names stand between backticks."""

from collections.abc import Sequence
from typing import Literal

from nightbench_schemas.kernels import Kernel, KernelPair, shares_of_time
from nightbench_schemas.report import Code, Difference
from nightbench_schemas.units import plural
from nightbench_verdicts.differences.kernel_names import is_copy, is_fill, library_of, told_apart
from nightbench_verdicts.differences.kernels import LAUNCH_SETTINGS, most_telling_first, now_spills, value_of
from nightbench_verdicts.wording import listed, shorten

Source = Literal["same", "rebuilt", "touched", "unknown"]
"""The same tree and environment; the same tree in another environment; a commit touched the case's source."""

SAME_CODE = "Its kernels' code and launch settings are the same, so look at its arguments, its data or the environment."

_LONGEST_VALUE = 60
_MOST_FIGURES = 3
_FIGURES = {
    "local_bytes": "local memory {} → {} bytes a thread",
    "registers": "registers {} → {}",
    "calls": "launches {} → {}",
    "block": "block {} → {}",
    "grid": "grid {} → {}",
    "shared_bytes": "shared memory {} → {} bytes",
}


def sentence(
    code: Code | None, pairs: Sequence[KernelPair], properties: Sequence[Difference], source: Source
) -> str | None:
    """None if nothing is known to differ."""
    settings = listed([f"{_quoted(one.what)} {_shown(one.before)} → {_shown(one.after)}" for one in properties], 2)
    if changed := most_telling_first(pairs):
        clauses = [_kernel_clause(changed[0], pairs, source)]
        clauses += [f"{plural(len(changed) - 1, 'more kernel')} changed"] if changed[1:] else []
    elif code == "changed":
        clauses = ["Its kernels' code or launch settings changed"]
    elif settings:
        what = "a property" if len(properties) == 1 else "properties"
        lead = f"Its kernels are the same, but {what}" if code == "same" else what.capitalize()
        return f"{lead} changed: {settings}."
    else:
        return None
    return "; ".join(filter(None, [*clauses, settings])) + "."


def _kernel_clause(pair: KernelPair, pairs: Sequence[KernelPair], source: Source) -> str:
    before, after = pair.before, pair.after
    if before is None or after is None:
        return _added_or_gone(pair, pairs)
    if "name" in pair.changed:
        old, new = map(_quoted, told_apart(before.name, after.name))
        if (library := library_of(after.name)) and library == library_of(before.name):
            return f"{library} chose another kernel: {old} → {new}"
        return f"{new} runs in place of {old}" + (
            f" and spills{_figures(before, after, ['local_bytes'])}" if now_spills(before, after) else ""
        )
    name = _quoted(pair.name) + (f" (launch {pair.launch})" if pair.launch else "")
    relaunched = not set(LAUNCH_SETTINGS).isdisjoint(pair.changed)
    recompiled = not {"code", "registers", "local_bytes"}.isdisjoint(pair.changed)
    launch_first = sorted(pair.changed, key=lambda field: field not in LAUNCH_SETTINGS)
    if now_spills(before, after) or now_spills(after, before):
        verb = "now spills" if now_spills(before, after) else "spills less" if after.local_bytes else "no longer spills"
        said = f"{name} {verb}{_figures(before, after, [f for f in ('local_bytes', 'registers') if f in pair.changed])}"
    elif not recompiled:
        how = "with other settings" if relaunched else "another number of times"
        return f"{name} is launched {how}{_figures(before, after, pair.changed)}"
    elif relaunched:
        hint = ", as after another autotuner choice" if source in ("unknown", "rebuilt") else ""
        said = f"{name} has other code and launch settings{hint}{_figures(before, after, launch_first)}"
    else:
        said = f"{name} has other machine code{_figures(before, after, pair.changed)}"
    leads = {"same": "Same source, another autotuner choice; ", "rebuilt": "Same source, another environment; "}
    return leads.get(source, "") + said


def _added_or_gone(pair: KernelPair, pairs: Sequence[KernelPair]) -> str:
    kernel = pair.after or pair.before
    side = [one.after if pair.after else one.before for one in pairs]
    share = shares_of_time(side)[pairs.index(pair)]
    time = "" if share is None else f", {share:.0%} of the time" if share >= 0.01 else ", under 1% of the time"
    happened = "was added" if pair.after else "is gone"
    if kernel and (is_copy(kernel.name) or is_fill(kernel.name)):
        return f"A {'fill' if is_fill(kernel.name) else 'copy'} kernel {happened}{time}: {_quoted(pair.name)}"
    return f"{'A launch of ' if pair.launch else 'The kernel '}{_quoted(pair.name)} {happened}{time}"


def _figures(before: Kernel, after: Kernel, fields: Sequence[str]) -> str:
    figures = [
        _FIGURES[field].format(_shown(value_of(before, field)), _shown(value_of(after, field)))
        for field in fields
        if field in _FIGURES
    ]
    return f": {', '.join(figures[:_MOST_FIGURES])}" if figures else ""


def _shown(value: object) -> str:
    if isinstance(value, list):
        return "×".join(map(str, value)).removesuffix("×1").removesuffix("×1")
    return _quoted(shorten(value, _LONGEST_VALUE)) if isinstance(value, str) else f"{value:,}"


def _quoted(name: str) -> str:
    return "`" + (" ".join(name.replace("`", "'").split()) or '""') + "`"
