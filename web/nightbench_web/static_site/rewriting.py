"""Turns a page of the service into one that needs no service: relative links, and nothing that cannot work."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import lxml.html
from lxml.html import builder

from nightbench_web.addresses import is_local
from nightbench_web.browser import PAGE_HEADERS
from nightbench_web.wording import day_and_time

Element = Any
Resolver = Callable[[str], str | None]
"""The file of the copy that an address leads to, if there is one."""

# A `meta` element cannot set `frame-ancestors`, and a browser complains of one that tries.
_POLICY = PAGE_HEADERS["Content-Security-Policy"].replace("; frame-ancestors 'none'", "")


def _has_class(*names: str) -> str:
    return " or ".join(f"contains(concat(' ', @class, ' '), ' {name} ')" for name in names)


_NEEDS_SERVICE = (
    "//form[not(.//nav)] | //form//*[self::input or self::select or self::button] | //link[@rel='alternate']"
    f" | //*[{_has_class('needs-service')}] | //p[a[contains(@href, '/signin')]]"
)
# Such a link is a control and no part of a sentence or a table, so it goes when its page is not there.
_IS_CONTROL = (
    f"self::*[{_has_class('button')}] | parent::*[self::nav or self::footer or {_has_class('links', 'actions')}]"
)
_EMPTIED = (
    f"//main//*[self::nav or self::footer or self::div[{_has_class('body', 'tools')}]][not(*)][not(normalize-space())]"
    f" | //main//nav[{_has_class('chips')}][count(a) < 2][not(span)]"
    f" | //main//*[{_has_class('card')}][not(*[not(self::header)])]"
    f" | //header/nav[{_has_class('subtabs')}][count(a) < 2]"
    " | //details[not(*[not(self::summary)])]"
)


def parse(page: bytes) -> Element:
    root: Element = lxml.html.fromstring(page.decode())
    for element in root.xpath(_NEEDS_SERVICE):
        element.drop_tree()
    for element in root.xpath("//*[@data-live]"):
        del element.attrib["data-live"]
    return root


def links_of(root: Element) -> list[str]:
    """The addresses on this service that the page's links and charts lead to."""
    charted = (link for _, figure in _figures(root) for trace in figure["data"] for link in trace.get("customdata", ()))
    return [link for link in (*root.xpath("//a/@href"), *charted) if is_local(link)]


def assets_of(root: Element) -> list[str]:
    return list(root.xpath("//link/@href | //script/@src | //img/@src"))


def rewrite(root: Element, resolve: Resolver, made: datetime) -> bytes:
    def relative(address: str) -> str | None:
        file, fragment = resolve(address), urlsplit(address).fragment
        return f"{file}#{fragment}" if file and fragment else file

    for element in root.xpath("//link | //script[@src] | //img"):
        name = "href" if element.tag == "link" else "src"
        element.set(name, relative(element.get(name)))
    for link in root.xpath("//a"):
        if is_local(link.get("href")):
            _relink(link, relative(link.get("href")) or ("" if link.get("aria-current") else None))
    for script, figure in _figures(root):
        for trace in (trace for trace in figure["data"] if "customdata" in trace):
            trace["customdata"] = [link and (relative(link) or "") for link in trace["customdata"]]
        # Within a script, `<` could begin the tag that ends it.
        script.text = json.dumps(figure, separators=(",", ":")).replace("<", "\\u003c")
    while emptied := root.xpath(_EMPTIED):
        for element in emptied:
            element.drop_tree()
    root.find("head").insert(1, builder.META({"http-equiv": "Content-Security-Policy", "content": _POLICY}))
    root.find("body/footer").append(builder.SPAN(builder.CLASS("muted"), f"A copy made on {day_and_time(made)}"))
    page: bytes = lxml.html.tostring(root, doctype="<!doctype html>", encoding="utf-8")
    return page


def _relink(link: Element, file: str | None) -> None:
    """An empty `file` is the page itself. A link without one becomes its text, or goes if it is a control."""
    if file is not None:
        link.set("href", file or "#main")
    elif link.xpath(_IS_CONTROL):
        link.drop_tree()
    else:
        link.tag = "span"
        for name in ("href", "aria-label"):
            link.attrib.pop(name, None)


def _figures(root: Element) -> Iterator[tuple[Element, dict[str, Any]]]:
    return ((script, json.loads(script.text)) for script in root.xpath("//script[@type='application/json']"))
