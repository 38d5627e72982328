"""Write a static copy of a project's main pages, for GitHub Pages or any file server."""

import os
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

import httpx
import typer

from nightbench_schemas.api import PROJECT_NAME
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.faults import RULES
from nightbench_schemas.units import plural
from nightbench_service.config import PREFIX
from nightbench_web.addresses import web_url
from nightbench_web.static_site import serving
from nightbench_web.static_site.copying import check_folder, copy_site
from nightbench_web.static_site.plan import DEFAULT_CASES, DEFAULT_RUNS, Plan


def site(
    project: Annotated[
        str, typer.Option("--project", "-p", envvar=f"{PREFIX}PROJECT", metavar="NAME", help="The project.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write it. An earlier copy there is replaced.")],
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...", help="Whatever `import` reads. With these, no service or store is needed."
        ),
    ] = None,
    url: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A running service to copy from.")] = None,
    runs: Annotated[int, typer.Option(min=1, help="How many runs get a page.")] = DEFAULT_RUNS,
    cases: Annotated[
        int, typer.Option(min=0, help="How many cases get a page, those of findings first.")
    ] = DEFAULT_CASES,
    settings: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="With SOURCE: the project's settings, as for `diff`."),
    ] = None,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="The git branch of SOURCE to read.")] = None,
    folder: Annotated[str | None, typer.Option(metavar="PATH", help="Where in SOURCE the files lie.")] = None,
    testbed: Annotated[str | None, typer.Option(metavar="NAME", help="With SOURCE: as for `import`.")] = None,
    subject: Annotated[str | None, typer.Option(metavar="NAME", help="With SOURCE: as for `import`.")] = None,
) -> None:
    """Write a static copy of a project's main pages, with relative links, starting at DIR/index.html.

    Without SOURCE or --url, it reads the store that NIGHTBENCH_DATA_DIR or NIGHTBENCH_DATABASE_URL names, or else the
    service at NIGHTBENCH_URL, or else ./nightbench-data. It holds only what a visitor without a token may see.
    """
    if not re.fullmatch(PROJECT_NAME, project):
        raise NightbenchError(f"--project {project!r}: {RULES[PROJECT_NAME]}")
    of_import = {"branch": branch, "folder": folder, "testbed": testbed, "subject": subject}
    options = [f"--{name}={value}" for name, value in of_import.items() if value]
    if sources and url:
        raise NightbenchError("give either SOURCE or --url, not both")
    if not sources and (options or settings):
        raise NightbenchError("--settings, --branch, --folder, --testbed and --subject go with a SOURCE")
    check_folder(out)
    plan = Plan(runs, cases)
    with serving.from_snapshots(project, sources, options, settings) if sources else _stored(url) as http:
        pages = copy_site(http, project, plan, out)
    print(f"Wrote {plural(pages, 'page')}, starting at {out / 'index.html'}.")
    for kind in ("run", "case"):
        if plan.left_out[kind]:
            print(f"{plural(plan.left_out[kind], f'more {kind} page')} could be linked; --{kind}s raises the bound.")


def _stored(url: str | None) -> AbstractContextManager[httpx.Client]:
    if not url and not any(os.environ.get(f"{PREFIX}{name}") for name in ("DATA_DIR", "DATABASE_URL")):
        url = os.environ.get(f"{PREFIX}URL")
    if url and not web_url(url):
        raise NightbenchError(f"{url!r} is not an http(s) address")
    return serving.visit(url) if url else serving.from_store()
