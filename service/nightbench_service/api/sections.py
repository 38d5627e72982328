"""Routes are tried one after another, so a request passes over a whole section that cannot be its own."""

from collections.abc import Iterable

from fastapi import APIRouter
from starlette.routing import Match
from starlette.types import Scope


class Section(APIRouter):
    """The routes of several routers, all of which have `marker` in their paths."""

    def __init__(self, marker: str, routers: Iterable[APIRouter]) -> None:
        super().__init__(routes=[route for router in routers for route in router.routes])
        self._marker = marker

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return super().matches(scope) if self._marker in scope["path"] else (Match.NONE, {})
