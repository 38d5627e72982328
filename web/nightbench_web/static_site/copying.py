"""Copies a project's main pages into a folder. It asks as a visitor without a token, so it sees what they may see."""

import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from nightbench_schemas.errors import NightbenchError
from nightbench_web.static_site import rewriting
from nightbench_web.static_site.plan import Page, Plan, canonical

MANIFEST = ".nightbench-site"
"""Lists the files of a copy, so that the next one replaces them and no others."""
_NO_JEKYLL = ".nojekyll"
"""An empty file, without which GitHub Pages runs Jekyll over the others."""


def check_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise NightbenchError(f"{out} is not a folder")
    if (out / "index.html").exists() and not (out / MANIFEST).exists():
        raise NightbenchError(f"{out} holds another site, which this would overwrite; choose another folder")


def copy_site(http: httpx.Client, project: str, plan: Plan, out: Path) -> int:
    """Returns the number of pages. `out` is left as it was unless all of them could be fetched."""
    with tempfile.TemporaryDirectory(prefix="nightbench-site-") as folder:
        copy = _Copy(http, project, Path(folder))
        while page := plan.take():
            copy.fetch(page, plan)
        copy.rewrite()
        _replace(out, Path(folder))
    return len(copy.pages)


class _Copy:
    """Pages wait on the disk until all are fetched, since only then is it known which links lead somewhere."""

    def __init__(self, http: httpx.Client, project: str, folder: Path) -> None:
        self._http, self._project, self._folder = http, project, folder
        self._root = ""
        """The project's address as its pages write it, which begins with the path of the service's public address."""
        self._assets: dict[str, str] = {}
        self.pages: dict[str, Page] = {}

    def fetch(self, page: Page, plan: Plan) -> None:
        response = self._get(f"/{self._project}{page.path}")
        if response.status_code == 404 and not page.path:
            raise NightbenchError(f"there is no project {self._project!r}, or it is private, and a site is public")
        # A link may lead to a commit that no upload described, or to a run that has just been deleted.
        if response.status_code == 404:
            return
        data = _content(response)
        root = rewriting.parse(data)
        if not page.path:
            self._root = next(iter(root.xpath("//header//a[@class='name']/@href")), "")
        if not self._root:
            raise NightbenchError(f"{response.url} is not a page of a Nightbench service")
        for link in rewriting.links_of(root):
            if (path := self._within_project(link)) is not None:
                plan.offer(path, page)
        for address in set(rewriting.assets_of(root)) - self._assets.keys():
            parts = urlsplit(address)
            name = parts.path.rpartition("/")[2]
            (self._folder / name).write_bytes(_content(self._get(f"/static/{name}")))
            self._assets[address] = f"{name}?{parts.query}"
        (self._folder / page.file).write_bytes(data)
        self.pages[page.path] = page

    def rewrite(self) -> None:
        made = datetime.now(UTC)
        for page in self.pages.values():
            file = self._folder / page.file
            file.write_bytes(rewriting.rewrite(rewriting.parse(file.read_bytes()), self._resolve, made))
        (self._folder / _NO_JEKYLL).touch()

    def _resolve(self, address: str) -> str | None:
        if address in self._assets:
            return self._assets[address]
        path = "" if address == self._root.removesuffix(self._project) else self._within_project(address)
        page = None if path is None else self.pages.get(canonical(path))
        return page.file if page else None

    def _within_project(self, address: str) -> str | None:
        path = address.removeprefix(self._root)
        return path if path != address and path[:1] in ("", "/", "?", "#") else None

    def _get(self, path: str) -> httpx.Response:
        try:
            return self._http.get(path)
        except httpx.RequestError as error:
            raise NightbenchError(f"no answer from {self._http.base_url}: {error or type(error).__name__}") from error


def _content(response: httpx.Response) -> bytes:
    if response.status_code != 200:
        raise NightbenchError(f"{response.url} answered {response.status_code} {response.reason_phrase}")
    return response.content


def _replace(out: Path, made: Path) -> None:
    names = sorted(file.name for file in made.iterdir())
    out.mkdir(parents=True, exist_ok=True)
    earlier = set((out / MANIFEST).read_text().split()) if (out / MANIFEST).exists() else set()
    if taken := [name for name in names if name not in (*earlier, _NO_JEKYLL) and (out / name).exists()]:
        raise NightbenchError(f"{out} holds {', '.join(taken)}, which this would overwrite; choose another folder")
    for file in out.iterdir():
        if file.name in earlier:
            file.unlink()
    (out / MANIFEST).write_text("\n".join(names) + "\n")
    for name in names:
        shutil.move(made / name, out / name)
