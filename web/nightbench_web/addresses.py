"""The addresses that pages link to."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, urlsplit

from nightbench_schemas.api import RunIdentity, StoredFile
from nightbench_service.links import API, Links, is_on_gitlab, repository_page
from nightbench_service.projects import StoredProject
from nightbench_web.assets import versioned

_RESERVED = re.compile(r"([^A-Za-z0-9_.~-])")
_quoted = lru_cache(quote_plus)


def with_query(path: str, /, **parameters: Any) -> str:
    """`path` with the parameters that have a value. A list repeats its name. It may have a query already."""
    if not parameters:
        return path
    query = "&".join(
        [
            f"{_encoded(name)}={_encoded(str(one))}"
            for name, value in parameters.items()
            if value not in (None, "")
            for one in (value if isinstance(value, list | tuple) else (value,))
        ]
    )
    return f"{path}{'&' if '?' in path else '?'}{query}" if query else path


@lru_cache
def _encoded(text: str) -> str:
    """What `quote_plus` gives, which goes through a case's long id byte by byte."""
    parts = _RESERVED.split(text)
    parts[1::2] = map(_quoted, parts[1::2])
    return "".join(parts)


def web_url(url: object) -> str | None:
    """`url` if it is an http(s) address. Any other scheme could run a script, so it is never a link."""
    return url if isinstance(url, str) and url.lower().startswith(("http://", "https://")) else None


def is_local(address: str) -> bool:
    """Whether a browser would stay on this host. It reads a backslash as a slash, and drops tabs and line ends."""
    return address.startswith("/") and not address.startswith("//") and "\\" not in address and address.isprintable()


class Addresses:
    """Addresses without a host, so that pages work under whichever name the service is reached by."""

    def __init__(self, links: Links, project: StoredProject | None = None) -> None:
        self._links = Links(urlsplit(links.root).path)
        self._origin = links.root.removesuffix(self._links.root)
        self._project = project.name if project else ""
        repository = project.settings.repository_url if project else None
        self.repository = repository_page(repository) if repository else None

    def site(self, path: str = "/", **query: Any) -> str:
        return with_query(self._links.root + path, **query)

    def absolute(self, address: str) -> str:
        """A full URL, for text that is copied out of the page."""
        return self._origin + address

    def static(self, name: str) -> str:
        return self.site(f"/static/{versioned(name)}")

    def api(self, path: str, **query: Any) -> str:
        return self.site(API + path, **query)

    def project_api(self, path: str = "", **query: Any) -> str:
        return self.api(f"/projects/{self._project}{path}", **query)

    def page(self, path: str = "", **query: Any) -> str:
        return with_query(self._links.project(self._project) + path, **query)

    def admin(self, path: str = "", **query: Any) -> str:
        """An admin page of the project or, without one, of the service."""
        return self.page(f"/admin{path}", **query) if self._project else self.site(f"/admin{path}", **query)

    def run(self, run_id: int, **query: Any) -> str:
        return with_query(self._links.run(self._project, run_id), **query)

    def pull(self, pr: int, **query: Any) -> str:
        return with_query(self._links.pull(self._project, pr), **query)

    def finding(self, finding_id: str) -> str:
        return self._links.finding(self._project, finding_id)

    def job(self, job_id: int) -> str:
        return self.page(f"/jobs/{job_id}")

    def case(self, case_id: str, **query: Any) -> str:
        """The id is a query parameter: in a path, browsers would resolve `..` and proxies would merge `//`."""
        return with_query(f"{self._links.project(self._project)}/case", id=case_id, **query)

    def op(self, name: str, **query: Any) -> str:
        return self.page("/op", name=name, **query)

    def compare(self, base: str, head: str, **query: Any) -> str:
        return with_query(self._links.comparison(self._project, base, head), **query)

    def compare_api(self, base: str, head: str, **query: Any) -> str:
        return self.project_api(f"/compare/{quote(base, safe=':')}...{quote(head, safe=':')}", **query)

    def compare_runs(self, base_id: int, head: RunIdentity) -> str:
        return self.compare(f"run:{base_id}", f"run:{head.id}")

    def file(self, run_id: int, file: StoredFile) -> str:
        return self._links.file(run_id, file.upload, file.name)

    def commit(self, sha: str) -> str:
        """The commit's page in the repository, or our own page for it if the project has no `repository_url`."""
        return f"{self.repository}/commit/{quote(sha)}" if self.repository else self.page(f"/commits/{quote(sha)}")

    def pull_in_repository(self, pr: int) -> str | None:
        if self.repository is None:
            return None
        return f"{self.repository}/{'-/merge_requests' if is_on_gitlab(self.repository) else 'pull'}/{pr}"
