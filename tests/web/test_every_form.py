"""Every form is sent wrong, then right, then again. Chromium runs no script here, so the service has to do it all."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl

import httpx
import pytest
from playwright.sync_api import expect

import nightbench_web
from nightbench_service.service import Service
from nightbench_web.app import create_app
from nightbench_web.browser import COOKIE, is_page
from nightbench_web.static_site.serving import served
from tests.support.browser import Visitor
from tests.support.people import UNCONTACTED_PROVIDER, service_with, sign_in
from tests.support.service import Api
from tests.web.all_forms import ACTING, ASKING, prepare
from tests.web.crawling import Routes
from tests.web.reading import Document

TEMPLATES = Path(nightbench_web.__file__).parent / "templates"
SECRETS = ("Sign in", "Add the webhook")
# A select or a radio button can offer something that has gone since, and is then sent with a value that is wrong.
FILL = """(form, values) => {
    form.closest("details")?.setAttribute("open", "");
    for (const [name, value] of Object.entries(values)) {
        const field = form.querySelector(`[name="${name}"]`);
        if (field.type === "radio") {
            const chosen = form.querySelector(`[name="${name}"][value="${value}"]`) ?? field;
            if (value) Object.assign(chosen, { value, checked: true });
        } else if (field instanceof HTMLSelectElement) {
            if (![...field.options].some((one) => one.value === value)) field.add(new Option(value, value));
            field.value = value;
        } else {
            field.value = field.type === "date" ? value : ` ${value}  `;
        }
    }
}"""


@dataclass
class World:
    service: Service
    http: httpx.Client
    visitor: Visitor
    ids: dict

    def stored(self):
        with closing(sqlite3.connect(self.service.config.data_dir / "nightbench.db")) as database:
            return database.serialize()

    def begin(self, sending):
        self.visitor.context.clear_cookies()
        if sending.button != "Sign in":
            cookie = {"name": COOKIE, "value": sign_in(self.service, "ada"), "url": self.visitor.url}
            self.visitor.context.add_cookies([cookie])
        self.visitor.page.goto(sending.page.format_map(self.ids))

    def form(self, sending):
        page = self.visitor.page
        place = page.locator("li, tr").filter(has_text=sending.row) if sending.row else page
        return place.locator("form").filter(has=page.locator(f"button:text-is('{sending.button}')")).first

    def send(self, sending, values):
        """The answer that the browser ends on."""
        form = self.form(sending)
        form.evaluate(FILL, {name: value.format_map(self.ids) for name, value in values.items()})
        with self.visitor.page.expect_navigation() as navigation:
            form.locator("button").press("Enter")
        return navigation.value

    def send_wrong(self, sending):
        before, answer = self.stored(), self.send(sending, sending.wrong)
        assert answer.status in (401, 404, 409, 422)
        assert "status of 4" in self.visitor.faults.pop()
        page = Document(httpx.Response(200, html=self.visitor.page.content()))
        assert not is_error_page(page)
        assert list(page.form(sending.button).faults) == list(sending.wrong)[:1]
        expect(self.form(sending).locator(".fault")).to_be_visible()
        for name, value in sending.wrong.items():
            if sending.button in SECRETS:
                assert page.form(sending.button).values.get(name, [""]) == [""]
            # No radio button stands for a value that is none of theirs.
            elif name != "private":
                assert page.form(sending.button).values.get(name, [""]) == [value]
        assert self.stored() == before

    def send_again(self, request, **changes):
        headers = {name: value for name, value in request.all_headers().items() if name in ("cookie", "origin")}
        data = {}
        for name, value in parse_qsl(request.post_data):
            data.setdefault(name, []).append(value)
        self.http.cookies.clear()
        return self.http.post(request.url, data=data | changes, headers=headers)


def is_error_page(page):
    return any(re.match(r"Error \d", text) for text in page.texts("//main//*[@class='eyebrow']"))


@pytest.fixture(scope="module")
def world(chromium, tmp_path_factory):
    """It runs no background task, so only a form changes what is stored, and no notification is ever sent."""
    settings = UNCONTACTED_PROVIDER | {"smtp_url": "smtp://mail.invalid", "mail_from": "nightbench@example.invalid"}
    with (
        service_with(tmp_path_factory.mktemp("forms"), **settings) as service,
        served(service) as url,
        httpx.Client(base_url=url, timeout=120, trust_env=False) as http,
        Visitor(chromium, url, java_script_enabled=False) as visitor,
    ):
        yield World(service, http, visitor, prepare(service, Api(http)))


@pytest.fixture(scope="module")
def actions(world):
    """Where each form leads, read before any of them is used up."""
    cookie = {"Cookie": f"{COOKIE}={sign_in(world.service, 'ada')}"}
    pages = {path: world.http.get(path.format_map(world.ids), headers=cookie) for path in {one.page for one in ACTING}}
    return [Document(pages[one.page]).form(one.button).action for one in ACTING]


@pytest.mark.parametrize("sending", ASKING, ids=str)
def test_a_form_that_asks(world, sending):
    world.begin(sending)
    world.send_wrong(sending)
    before, answer = world.stored(), world.send(sending, sending.right)
    assert (answer.status, world.visitor.page.locator(".fault").count()) == (200, 0)
    assert world.visitor.context.request.get(answer.url).status == 200
    assert world.stored() == before


@pytest.mark.parametrize("sending", ACTING, ids=str)
@pytest.mark.usefixtures("actions")
def test_a_form_that_acts(world, sending):
    world.begin(sending)
    if sending.wrong:
        world.send_wrong(sending)
    before, answer = world.stored(), world.send(sending, sending.right)
    request, after = answer.request.redirected_from or answer.request, world.stored()
    assert (request.method, answer.status) == ("POST", 200)
    assert after != before
    assert not [value for value in sending.right.values() if value and f" {value}  ".encode() in after]

    first, second = request.response(), world.send_again(request)
    assert (second.status_code, second.headers.get("location")) == (first.status, first.headers.get("location"))
    assert world.stored() == after
    if not sending.wrong:
        stale = world.send_again(request, _nonce="of another tab")
        if stale.status_code != 303:
            page = Document(stale, stale.status_code)
            assert not is_error_page(page)
            assert re.match(r"Nothing was changed\. \w+", page.texts("//*[@role='alert']")[0])


def test_every_form_of_every_template_is_sent():
    found = set()
    for path in set(TEMPLATES.rglob("*.html")) - {TEMPLATES / "parts" / "forms.html"}:
        name, count = path.relative_to(TEMPLATES).as_posix(), count_forms(path.read_text())
        found |= {name} if count == 1 else {f"{name} {number + 1}" for number in range(count)}
    assert found == {sending.source for sending in ASKING + ACTING}, "add the form to tests/web/all_forms.py"


def test_every_route_that_takes_a_form_is_sent_one(world, actions):
    routes = Routes(create_app(world.service, tasks=[]))
    assert {routes.of("POST", action) for action in actions} == set(filter(is_page, routes.all("POST")))


def count_forms(template):
    return len(re.findall(r"<form\b|(?<!view)\.(?:form|button|query)\(", template))
