"""A person's own page: who they are here, their roles, and the tokens that they make for themselves."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from nightbench_schemas.access import IssuedToken, NewToken
from nightbench_service.api.dependencies import Caller, Rule
from nightbench_service.api.tokens import TokenPath
from nightbench_service.auth import own_tokens, people, tokens
from nightbench_service.auth.members import list_roles_of
from nightbench_service.auth.visibility import visible_projects
from nightbench_service.errors import ForbiddenError
from nightbench_service.projects import StoredProject
from nightbench_web.forms import FormDep
from nightbench_web.view import View, ViewDep

router = APIRouter()

_USUAL_LIFE = timedelta(days=30)


class PersonRule(Rule):
    """For a person who has signed in at a provider. A token of theirs will not do, or it could renew itself."""

    async def __call__(self, caller: Caller) -> int:
        self.need_token(caller)
        if caller.person_id is None or not caller.is_person:
            raise ForbiddenError("this page is for people who have signed in at a provider, not with a token")
        return caller.person_id


PersonId = Annotated[int, Depends(PersonRule(None))]


@router.get("/settings")
def own_page(view: ViewDep, person_id: PersonId) -> Response:
    return _page(view, person_id)


@router.post("/settings")
def create_own_token_form(view: ViewDep, person_id: PersonId, form: FormDep) -> Response:
    new = form.read(NewToken)
    project = next((one for one in _projects_of(view) if one.name == form.text("project")), None)
    if project is None:
        form.refuse("project", "choose a project in which you have a role")
    return _page(view, person_id, own_tokens.create_own_token(view.service, view.caller, project, new))


@router.post("/settings/tokens/{token}/revoke")
def revoke_own_token_form(view: ViewDep, person_id: PersonId, token: TokenPath) -> Response:
    tokens.revoke_token(view.service, token, None, person_id)
    return view.done("revoked", view.addresses().site("/settings"))


def _page(view: View, person_id: int, issued: IssuedToken | None = None) -> Response:
    projects = _projects_of(view)
    return view.render(
        "own_settings.html",
        person=people.get_person(view.service, person_id),
        memberships=list_roles_of(view.service, person_id),
        page=tokens.list_tokens(view.service, None, view.paging(100), person_id),
        projects=[(project.name, project.name) for project in projects],
        roles={role for project in projects for role in own_tokens.roles_open_to(view.caller, project)},
        usual_expiry=(datetime.now(UTC) + _USUAL_LIFE).date().isoformat(),
        longest_life=own_tokens.LONGEST_LIFE,
        issued=issued,
    )


def _projects_of(view: View) -> list[StoredProject]:
    return [project for project in visible_projects(view.service, view.caller) if view.caller.may("read", project.id)]
