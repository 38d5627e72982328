"""A finding as a new issue, and the address that opens the repository's form with it filled in."""

from urllib.parse import quote, urlencode

from nightbench_publish.highlights import standing
from nightbench_publish.text import code, link, one_line, prose
from nightbench_schemas.api import IssueDraft, TrackedFinding
from nightbench_schemas.units import format_change, format_value
from nightbench_service.links import is_on_gitlab, repository_page
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

LONGEST_URL = 4000
"""Servers refuse a request line of about 8,000 bytes, and a detour through signing in encodes the address once more."""
# As an address spells them, 120 characters of any script take under 1,500 bytes.
_LONGEST_TITLE = 120
_MOST_ITEMS = 10


def draft_issue(service: Service, project: StoredProject, finding: TrackedFinding) -> IssueDraft:
    """Lists are cut, and then the text from its end, until the address fits. The link to the finding comes first."""
    title, repository = one_line(finding.title, _LONGEST_TITLE), _repository(service, project)
    if repository is None:
        return IssueDraft(title=title, body="\n\n".join(_paragraphs(finding, _MOST_ITEMS)), url=None)
    shortest = _paragraphs(finding, 0)
    versions = [_paragraphs(finding, most) for most in range(_MOST_ITEMS, 0, -1)]
    for paragraphs in (*versions, *(shortest[:end] for end in range(len(shortest), -1, -1))):
        body = "\n\n".join(paragraphs)
        if len(url := _form_url(repository, title, body)) <= LONGEST_URL:
            break
    return IssueDraft(title=title, body=body, url=url)


def _repository(service: Service, project: StoredProject) -> str | None:
    if project.settings.repository_url:
        return repository_page(project.settings.repository_url)
    name = project.settings.github.repository
    return name and f"{service.config.github_url}/{name}"


def _form_url(repository: str, title: str, body: str) -> str:
    """GitHub's form, which Gitea and Forgejo share; or GitLab's."""
    if is_on_gitlab(repository):
        path, fields = "/-/issues/new", {"issue[title]": title, "issue[description]": body}
    else:
        path, fields = "/issues/new", {"title": title, "body": body}
    return f"{repository}{path}?{urlencode(fields, quote_via=quote)}"


def _paragraphs(finding: TrackedFinding, most: int) -> list[str]:
    """None starts with users' text, which GitLab would run as a quick action if it began with a slash."""
    paragraphs = [
        link("The finding in Nightbench", finding.url),
        f"**Where:** {code(finding.testbed)}, branch {code(finding.branch)}",
        f"**Standing:** {prose(standing(finding))}.",
    ]
    if finding.explanation:
        paragraphs.append(f"**What differs:** {prose(finding.explanation)}")
    if finding.message:
        paragraphs.append(f"**Message:** {code(finding.message)}")
    ends = (("Last good", finding.last_good and finding.last_good.commit), ("First bad", finding.first_bad.commit))
    paragraphs += [f"**{name} commit:** {sha}" for name, sha in ends if sha]
    lists = {
        "Cases": [_case(finding, case) for case in finding.cases[:_MOST_ITEMS]],
        "Suspect commits": [f"{one.sha} {code(one.subject, 100)}" for one in finding.suspect_details[:3]],
        "Evidence": [prose(sentence) for sentence in finding.evidence if sentence != finding.explanation],
    }
    for name, items in lists.items():
        if shown := items[:most]:
            rest = (len(finding.cases) if name == "Cases" else len(items)) - len(shown)
            lines = [*shown, f"and {rest:,} more"] if rest else shown
            paragraphs.append(f"**{name}:**\n" + "\n".join(f"- {line}" for line in lines))
    return paragraphs


def _case(finding: TrackedFinding, case: str) -> str:
    if (level := finding.levels.get(case)) is None:
        return code(case)
    change = f" ({format_change(level.value / level.base - 1)})" if level.base else ""
    before, after = (prose(format_value(value, level.unit)) for value in (level.base, level.value))
    return f"{code(case)}: {before} → {after}{change}"
