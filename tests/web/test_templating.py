import gc
import weakref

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
