import gc
import weakref

from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2 import Environment
from markupsafe import Markup

from nightbench_web.templating import templates


class Large:
    pass


def test_a_page_lets_go_of_its_data_without_a_garbage_collection():
    page = templates.from_string('{% import "parts/basics.html" as ui with context %}{{ ui.icon("check") }}')
    data = Large()
    kept = weakref.ref(data)
    gc.disable()
    try:
        assert "#i-check" in page.render(data=data)
        del data
        assert kept() is None
    finally:
        gc.enable()


@given(st.text("<>&\"'a é") | st.text().map(Markup) | st.integers() | st.none())
@settings(deadline=None)
def test_a_value_is_written_as_jinja_itself_would(value):
    source = "{% macro twice(x) %}{{ x }}{{ x | e }}{% endmacro %}{% for one in [value] %}{{ twice(one) }}{% endfor %}"
    plain = Environment(autoescape=True).from_string(source)
    assert templates.from_string(source).render(value=value) == plain.render(value=value)
