"""Members, of one project or of the whole service, and the people who have signed in."""

from fastapi import APIRouter, Response

from nightbench_schemas.access import NewMember, PersonChange
from nightbench_service.api.dependencies import AdminProject, ServiceAdmin
from nightbench_service.api.members import MemberPath, PersonPath
from nightbench_service.auth import members, people
from nightbench_service.projects import StoredProject
from nightbench_web.forms import FormDep
from nightbench_web.view import View, ViewDep

router = APIRouter()


@router.get("/admin/people")
def people_page(view: ViewDep, _: ServiceAdmin) -> Response:
    return view.render("admin/people.html", page=people.list_people(view.service, view.paging(200)))


@router.post("/admin/people/{person}")
def change_person_form(view: ViewDep, caller: ServiceAdmin, person: PersonPath, form: FormDep) -> Response:
    people.change_person(view.service, caller, person, form.read(PersonChange))
    return view.done("saved", view.addresses().admin("/people"))


@router.get("/admin/members")
def members_page(view: ViewDep, _: ServiceAdmin) -> Response:
    return _page(view, None)


@router.post("/admin/members")
def add_member_form(view: ViewDep, caller: ServiceAdmin, form: FormDep) -> Response:
    members.add_member(view.service, None, caller.name, form.read(NewMember))
    return view.done("added", view.addresses().admin("/members"))


@router.post("/admin/members/{member}/remove")
def remove_member_form(view: ViewDep, _: ServiceAdmin, member: MemberPath) -> Response:
    members.remove_member(view.service, None, member)
    return view.done("removed", view.addresses().admin("/members"))


@router.get("/{p}/admin/members")
def project_members_page(view: ViewDep, project: AdminProject) -> Response:
    return _page(view, project)


@router.post("/{p}/admin/members")
def add_project_member_form(view: ViewDep, project: AdminProject, form: FormDep) -> Response:
    members.add_member(view.service, project.id, view.caller.name, form.read(NewMember))
    return view.done("added", view.addresses(project).admin("/members"))


@router.post("/{p}/admin/members/{member}/remove")
def remove_project_member_form(view: ViewDep, project: AdminProject, member: MemberPath) -> Response:
    members.remove_member(view.service, project.id, member)
    return view.done("removed", view.addresses(project).admin("/members"))


def _page(view: View, project: StoredProject | None) -> Response:
    page = members.list_members(view.service, project.id if project else None, view.paging(200))
    # A name goes to whoever first signs in with it, so the page says who that was.
    named = people.people_named(view.service, [member.name for member in page.items if member.kind == "user"])
    return view.render("admin/members.html", project, page=page, named=named)
