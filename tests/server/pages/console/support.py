"""Ways to use the console through Flask's client."""

import html
import io
import re
from html.parser import HTMLParser


def token_in(reply):
    return re.search(r'name="_token" value="(\w+)"', reply.text)[1]


class Console:
    """A browser that has signed in, and sends each form with its token."""

    def __init__(self, api, key=None):
        self.client = api.app.test_client()
        form = {"key": key or api.key, "_token": token_in(self.client.get("/console/login"))}
        self.token = token_in(self.client.post("/console/login", data=form, follow_redirects=True))

    def get(self, path, **more):
        return self.client.get(_path(path), follow_redirects=True, buffered=True, **more)

    def post(self, path, data=(), **more):
        form = {"_token": self.token, **dict(data)}
        return self.client.post(_path(path), data=form, follow_redirects=True, **more)


def _path(path):
    return path if path.startswith("/") else f"/console/{path}"


def upload(data, name="bank.csv"):
    return io.BytesIO(data.encode() if isinstance(data, str) else data), name


class _Form(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self._open = {}, None

    def handle_starttag(self, tag, attributes):
        own = dict(attributes)
        if tag == "input" and (own["type"] not in ("checkbox", "radio") or "checked" in own):
            self.values[own["name"]] = own.get("value", "")
        elif tag in ("select", "textarea"):
            self._open = tag, own["name"]
        elif tag == "option" and ("selected" in own or self._open[1] not in self.values):
            self.values[self._open[1]] = own["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = data.removeprefix("\n").replace("\n", "\r\n")
            self._open = None


def form_in(reply):
    """What a browser would send from a page's form, left as it is."""
    form = _Form()
    form.feed(reply.text)
    return form.values


def words(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())
