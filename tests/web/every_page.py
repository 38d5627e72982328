"""An address for each page that the application has a route for, filled in from what a service holds."""

import re
from urllib.parse import quote, urlencode

from nightbench_web import assets
from nightbench_web.app import PAGE_MODULES

_REDIRECTS = {"/signin/{provider}", "/signin/{provider}/callback"}
ROUTES = [
    route.path_format
    for module in PAGE_MODULES
    if module is not assets
    for route in module.router.routes
    if "GET" in route.methods and route.path_format not in _REDIRECTS
]
_QUERIES = {
    "/{p}/case": {"id": "case"},
    "/{p}/op": {"name": "op"},
    "/{p}/digest": {"since": "since", "until": "until"},
    "/{p}/admin/deletion/branch": {"branch": "branch"},
}
"""The query parameters without which a page shows nothing, each with the name of its value."""


def values_of(api, project):
    """What to put for each parameter of a route. It is None if the project has no such thing."""

    def items(path, **query):
        return api.get(f"/projects/{project}/{path}", **query)["items"] or [{}]

    branch = api.get(f"/projects/{project}")["settings"]["default_branch"]
    runs = items("runs", branch=branch)
    run = next((one for one in runs if one.get("baseline_id")), runs[0])
    finding = items("findings", kind="regression", state="all")[0] or items("findings", state="all")[0]
    timed = items("cases", kind="benchmark", limit=1)[0] if run else {}
    file = api.get(f"/runs/{run['id']}")["files"][0] if run else {}
    return {
        "p": project,
        "branch": branch if run else None,
        "id": run.get("id"),
        "sha": run.get("commit"),
        "base": run.get("baseline_id") and f"run:{run['baseline_id']}",
        "head": run.get("id") and f"run:{run['id']}",
        "since": runs[-1].get("date"),
        "until": runs[0].get("received_at"),
        "n": next((one["pr"] for one in items("runs") if one.get("pr")), 1),
        "finding": finding.get("id"),
        "case": next(iter(finding.get("cases", ())), timed.get("id")),
        "op": timed.get("op"),
        "job": items("jobs")[-1].get("id"),
        "upload": file.get("upload"),
        "name": file.get("name"),
    }


def address_of(route, values):
    """None if the project has nothing to show there. A parameter that `values_of` does not know is a KeyError."""
    path = {name: values[name] for name in re.findall(r"\{(\w+)\}", route)}
    query = {key: values[name] for key, name in _QUERIES.get(route, {}).items()}
    if None in (*path.values(), *query.values()):
        return None
    address = route.format_map({name: quote(str(value), safe=":") for name, value in path.items()})
    return f"{address}?{urlencode(query)}" if query else address
