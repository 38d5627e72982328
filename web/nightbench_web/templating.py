"""The template engine, and the filters that templates use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from jinja2.environment import TemplateModule
from jinja2.runtime import Context
from pydantic_core import to_json

from nightbench_schemas.units import format_change, format_speedup, format_value, plural, short_hash
from nightbench_service.reporting.ops import op_of
from nightbench_web import wording
from nightbench_web.addresses import web_url
from nightbench_web.assets import PLOTLY, plotly_style_ids
from nightbench_web.kernel_table import compared_kernels
from nightbench_web.reproduce import reproduce_command
from nightbench_web.settings_forms import entry_words, label_of


@dataclass
class _Rendering:
    modules: dict[tuple[Template, object], TemplateModule] = field(default_factory=dict)
    contexts: list[Context] = field(default_factory=list)


class _Template(Template):
    """Makes the macros of each part once a page, where Jinja would for each import, and lets go of the page's data."""

    def render(self, *args: Any, **kwargs: Any) -> str:
        rendering = _Rendering()
        try:
            return super().render(*args, **kwargs, _rendering=rendering)
        finally:
            # Macros and their contexts form cycles, which would keep a whole run until the next garbage collection.
            for context in rendering.contexts:
                context.parent, context.vars = {}, {}

    def new_context(
        self, vars: dict[str, Any] | None = None, shared: bool = False, locals: Mapping[str, Any] | None = None
    ) -> Context:
        context = super().new_context(vars, shared, locals)
        _rendering_in(vars).contexts.append(context)
        return context

    def make_module(
        self, vars: dict[str, Any] | None = None, shared: bool = False, locals: Mapping[str, Any] | None = None
    ) -> TemplateModule:
        modules = _rendering_in(vars).modules
        # A page that lists several projects imports the parts again with each one's addresses.
        key = self, (locals or {}).get("url") or (vars or {}).get("url")
        if key not in modules:
            modules[key] = super().make_module(vars, shared, locals)
        return modules[key]


def _rendering_in(variables: dict[str, Any] | None) -> _Rendering:
    """A part that is imported without its context belongs to no page."""
    return (variables or {}).get("_rendering") or _Rendering()


templates = Environment(
    loader=PackageLoader("nightbench_web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.template_class = _Template
templates.policies.update({"json.dumps_function": lambda value: to_json(value).decode(), "json.dumps_kwargs": {}})
templates.filters.update(
    short_hash=short_hash,
    ago=wording.ago,
    case_module=wording.case_module,
    case_name=wording.case_name,
    change=format_change,
    compared_readings=wording.compared_readings,
    day=wording.day,
    day_and_time=wording.day_and_time,
    file_size=wording.file_size,
    kind_label=wording.kind_label,
    metric_title=wording.metric_title,
    number=wording.number,
    parameter=wording.parameter,
    percent=wording.percent,
    plural=plural,
    sentence=wording.sentence,
    sentence_case=wording.sentence_case,
    shortened=wording.shortened,
    span=wording.span,
    speedup=format_speedup,
    standing=wording.standing,
    state_label=wording.state_label,
    further_reasons=wording.further_reasons,
    value=format_value,
    web_url=web_url,
    with_code=wording.with_code,
)
templates.globals.update(
    ABOVE_ROOF=wording.ABOVE_ROOF,
    BLAMES=wording.BLAMES,
    CERTAINTIES=wording.CERTAINTIES,
    DECISIONS=wording.DECISIONS,
    JOB_KINDS=wording.JOB_KINDS,
    KINDS=wording.KINDS,
    MAIN_FACTS=wording.MAIN_FACTS,
    PLOTLY=PLOTLY,
    VERDICTS=wording.VERDICTS,
    compared_kernels=compared_kernels,
    entry_words=entry_words,
    setting_label=label_of,
    memoized=cache,
    op_of=op_of,
    partial=partial,
    plotly_style_ids=plotly_style_ids,
    reproduce_command=reproduce_command,
    zip=zip,
)
