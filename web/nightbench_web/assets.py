"""Style sheets, scripts and icons. Each address holds a hash of the file, so a browser may keep it for ever."""

import gzip
import hashlib
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

from fastapi import APIRouter, Request, Response
from starlette_compress import parse_accept_encoding  # type: ignore[attr-defined]

from nightbench_service.api.dependencies import Anybody
from nightbench_service.errors import NotFoundError

PLOTLY = "plotly.min.js"
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_OURS = files("nightbench_web") / "static"

router = APIRouter()


@dataclass(frozen=True)
class Asset:
    data: bytes
    media_type: str

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.data).hexdigest()[:10]

    @cached_property
    def gzipped(self) -> bytes:
        """Compressed once and kept. The compression middleware would redo Plotly's 4 MB for every request."""
        return gzip.compress(self.data, 6, mtime=0)


@cache
def _asset(name: str) -> Asset:
    if name != PLOTLY and name not in (file.name for file in _OURS.iterdir()):
        raise NotFoundError(f"there is no file {name!r}")
    source = files("plotly") / "package_data" / name if name == PLOTLY else _OURS / name
    return Asset(source.read_bytes(), _MEDIA_TYPES[name.rpartition(".")[2]])


def versioned(name: str) -> str:
    return f"{name}?v={_asset(name).version}"


@cache
def plotly_style_ids() -> list[str]:
    """Ids that a page must hold to stop Plotly adding inline map styles, which our security policy refuses."""
    return [found.decode() for found in re.findall(rb'getElementById\("([0-9a-f]{64})"\)', _asset(PLOTLY).data)]


@router.get("/static/{name}")
def static_file(request: Request, _: Anybody, name: str, v: str = "") -> Response:
    asset = _asset(name)
    caching = "public, max-age=31536000, immutable" if v == asset.version else "no-cache"
    headers = {"Cache-Control": caching}
    if "gzip" in parse_accept_encoding(request.headers.get("accept-encoding", "")):
        headers |= {"Content-Encoding": "gzip", "Vary": "Accept-Encoding"}
        return Response(asset.gzipped, media_type=asset.media_type, headers=headers)
    return Response(asset.data, media_type=asset.media_type, headers=headers)


@router.get("/favicon.ico")
def favicon(request: Request, caller: Anybody) -> Response:
    """Browsers ask for this when they show JSON, which cannot name an icon."""
    return static_file(request, caller, "logo.svg")
