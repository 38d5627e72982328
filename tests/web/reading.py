"""Reading pages without a browser."""

import json

import lxml.html

from tests.web.figures import validate_figure


class Document:
    """A page. Reading one validates its figures against Plotly."""

    def __init__(self, response, status=200):
        assert response.status_code == status, response.text[-1500:]
        assert response.headers["content-type"].startswith("text/html")
        self.root = lxml.html.fromstring(response.text)
        for figure in self.figures:
            validate_figure(json.dumps(figure))

    def texts(self, path):
        return [
            " ".join(" ".join(found.xpath(".//text()[not(parent::script)]")).split()) for found in self.root.xpath(path)
        ]

    @property
    def text(self):
        return self.texts("//main")[0]

    def section(self, name):
        [text] = self.texts(f"//*[@id='{name}']")
        return text

    @property
    def links(self):
        return self.root.xpath("//a/@href")

    def link(self, text):
        return next(a.get("href") for a in self.root.xpath("//a") if text in " ".join(a.text_content().split()))

    @property
    def cases(self):
        """The names in the first column of the page's table of cases."""
        return self.texts("//td[@class='case']/a[1]")

    @property
    def figures(self):
        return [json.loads(text) for text in self.root.xpath("//script[@type='application/json']/text()")]

    @property
    def form_token(self):
        return self.root.xpath("//input[@name='csrf']/@value")[0]

    def form(self, button):
        """The first form with a button of this text."""
        return Form(self.root.xpath("//form[.//button[normalize-space() = $text]]", text=button)[0])


class Form:
    """A form of a page. `values` are what a browser would send, and `faults` the causes shown beside fields."""

    def __init__(self, element):
        self.action, self.values = element.action, {}
        for name, value in element.form_values():
            self.values.setdefault(name, []).append(value)
        self.faults = {
            fault.xpath("../..//@name")[0]: fault.text_content() for fault in element.xpath(".//p[@class='fault']")
        }

    def send(self, http, changes=None, /, **more):
        return http.post(self.action, data=self.values | (changes or {}) | more, follow_redirects=False)


def read(http, path, status=200, **params):
    return Document(http.get(path, params=params or None), status)


def sign_in(http, token):
    """Leaves the session's cookie in the client, and returns what its forms have to send."""
    response = http.post("/signin", data={"token": token}, follow_redirects=False)
    assert response.status_code == 303, response.text
    return {"csrf": read(http, "/").form_token}


def traces(figure):
    validate_figure(json.dumps(figure))
    return {trace["name"]: trace for trace in figure["data"]}
