"""Changes to how Jinja runs a template. They make a page quicker, and leave its HTML as it is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import markupsafe
from jinja2 import Environment, Template, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.environment import TemplateModule
from jinja2.runtime import Context, Macro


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


class _Context(Context):
    def call(
        self, target: Callable[..., Any], /, *args: Any, _loop_vars: Any = None, _block_vars: Any = None, **kwargs: Any
    ) -> Any:
        """Jinja would look for `pass_context` and its kin on each call. Only macros and filters may have them here."""
        return target(self.eval_ctx, *args, **kwargs) if type(target) is Macro else target(*args, **kwargs)


def escape(value: object) -> str:
    """For a value that is only written out, and so need not become `Markup`. Most have nothing to escape."""
    if type(value) is str and not ("<" in value or ">" in value or "&" in value or '"' in value or "'" in value):
        return value
    return value if type(value) is markupsafe.Markup else markupsafe.escape(value)


class _CodeGenerator(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        super().visit_Template(node, frame)
        self.writeline(f"from {__name__} import escape")


class PageEnvironment(Environment):
    template_class = _Template
    context_class = _Context
    code_generator_class = _CodeGenerator
