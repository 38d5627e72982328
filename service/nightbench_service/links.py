"""The addresses of pages and files."""

from urllib.parse import quote, urlencode

API = "/api/v1"


class Links:
    def __init__(self, root: str) -> None:
        self.root = root.rstrip("/")

    def project(self, project: str) -> str:
        return f"{self.root}/{project}"

    def run(self, project: str, run_id: int) -> str:
        return f"{self.project(project)}/runs/{run_id}"

    def pull(self, project: str, pr: int) -> str:
        return f"{self.project(project)}/pull/{pr}"

    def finding(self, project: str, finding_id: str) -> str:
        return f"{self.project(project)}/findings/{finding_id}"

    def comparison(self, project: str, base: str, head: str, testbed: str | None = None) -> str:
        query = f"?{urlencode({'testbed': testbed})}" if testbed else ""
        return f"{self.project(project)}/compare/{quote(base, safe=':')}...{quote(head, safe=':')}{query}"

    def file(self, run_id: int, upload_id: int, name: str) -> str:
        return f"{self.root}{API}/runs/{run_id}/files/{upload_id}/{quote(name)}"


def repository_page(url: str) -> str:
    """A repository's address, without what a clone's adds to it."""
    return url.rstrip("/").removesuffix(".git")


def is_on_gitlab(repository: str) -> bool:
    """Whether its host's name says so. Other hosts are taken to have GitHub's addresses."""
    return "gitlab" in repository.split("/")[2]
