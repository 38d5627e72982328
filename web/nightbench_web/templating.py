"""The template engine, and the filters that templates use."""

from functools import cache, partial

from jinja2 import PackageLoader, StrictUndefined
from pydantic_core import to_json

from nightbench_schemas.units import format_change, format_speedup, format_value, plural, short_hash
from nightbench_service.reporting.ops import op_of
from nightbench_web import wording
from nightbench_web.addresses import web_url
from nightbench_web.assets import PLOTLY, plotly_style_ids
from nightbench_web.kernel_table import compared_kernels
from nightbench_web.rendering import PageEnvironment
from nightbench_web.reproduce import reproduce_command
from nightbench_web.settings_forms import entry_words, label_of

templates = PageEnvironment(
    loader=PackageLoader("nightbench_web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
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
