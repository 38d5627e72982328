"""Digests as an Atom feed (RFC 4287)."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from html import escape
from urllib.parse import urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from nightbench_publish.digest import Line, sections, title
from nightbench_publish.text import one_line, xml_text
from nightbench_schemas.api import Project
from nightbench_schemas.digest import Digest


def digest_feed(project: Project, branch: str | None, digests: Sequence[Digest]) -> str:
    """An entry keeps its id when its day's digest grows or the service moves, so a reader shows it once."""
    page = f"{project.url}?{urlencode({'branch': branch})}" if branch else project.url
    branch = branch or project.settings.default_branch
    name = f"{project.created_at.isoformat()}/{project.name}/{branch}"
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = max(map(_updated, digests), default=project.created_at)
    _describe(feed, name, f"Nightbench: {project.name}, {branch}", updated, page)
    SubElement(SubElement(feed, "author"), "name").text = "Nightbench"
    for digest in digests:
        entry = SubElement(feed, "entry")
        heading = f"{title(digest)}. {digest.headline}"
        _describe(entry, f"{name}/{digest.since.isoformat()}", heading, _updated(digest), digest.url)
        SubElement(entry, "content", type="html").text = xml_text(_html(digest))
    return tostring(feed, encoding="unicode", xml_declaration=True)


def _describe(element: Element, name: str, heading: str, updated: datetime, url: str) -> None:
    SubElement(element, "id").text = uuid.uuid5(uuid.NAMESPACE_URL, name).urn
    SubElement(element, "title").text = xml_text(one_line(heading, 600))
    SubElement(element, "updated").text = updated.isoformat(timespec="seconds")
    SubElement(element, "link", rel="alternate", href=url)


def _updated(digest: Digest) -> datetime:
    moments = [digest.since]
    for part in digest.testbeds:
        moments += [part.latest.received_at] if part.latest else []
        moments += [night.due for night in part.missed]
        moments += [finding.closed_at for finding in part.closed if finding.closed_at]
    return max(moments)


def _html(digest: Digest) -> str:
    return "".join(
        f"<h3>{escape(one_line(section.heading))}</h3><ul>{''.join(map(_item, section.lines))}</ul>"
        for section in sections(digest)
    )


def _item(line: Line) -> str:
    label = f'<a href="{escape(line.url)}">{escape(line.label)}</a>' if line.url else escape(line.label)
    return f"<li><b>{label}:</b> {escape(one_line(line.text, 500))}</li>"
