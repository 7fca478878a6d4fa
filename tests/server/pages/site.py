"""The application behind a real socket, for a browser to visit."""

import time

from tests.server.pages.taking import at, press
from tests.server.support import rows


class Site:
    """The application on loopback, with its clock a week ahead of the browser's."""

    def __init__(self, api, url):
        self.api, self.url, self.lead, self.tests = api, url, 7 * 86_400, 0
        api.app.extensions["raschcat"][0].clock = self.now

    def now(self):
        return time.time() + self.lead

    def publish(self, bank="quiz", **design):
        self.tests += 1
        self.test = f"test-{self.tests}"
        reply = self.api("PUT", f"tests/{self.test}", {"bank": bank, "design": design})
        assert reply.status_code == 201, reply.json

    def invite(self, roster="examinee\nada", query=""):
        path = f"tests/{self.test}/invitations{query}"
        (sent,) = self.api("POST", path, data=roster, content_type="text/csv").json["invitations"]
        self.session = f"sessions/{sent['session']}"
        return f"{self.url}/take/{sent['session']}#{sent['token']}"

    def begin(self, page, **design):
        self.publish(**design)
        page.goto(self.invite())
        at(page, "Before you start")
        press(page, "Tab", "Enter")
        at(page, "Question 1")

    def responses(self):
        export = self.api("GET", f"tests/{self.test}/responses.csv").data
        return [row["response"] for row in rows(export)]

    def pass_time(self, page, seconds):
        self.lead += seconds
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
