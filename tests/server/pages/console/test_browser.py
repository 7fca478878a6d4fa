"""The console's pages on banks in real Chromium, from the login to an accepted proposal."""

import threading
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

import raschcat as rc
from cat.errors import Problem
from server.jobs.records import Failure, claim_next
from server.jobs.work import perform
from tests.server.operations.calibrating.test_refresh import TRUE, bank, sit
from tests.server.pages.console.support import Console, upload
from tests.server.pages.sitting import run_job
from tests.server.pages.taking import SCRIPT, every_kind
from tests.server.support import every, serving_in_process


@contextmanager
def listening(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/console"
    finally:
        server.shutdown()


@pytest.fixture
def api(tmp_path):
    with serving_in_process(tmp_path, publish=False) as api:
        yield api


class Visit:
    def __init__(self, page, axe_violations):
        self.page, self._violations = page, axe_violations

    def check(self, heading):
        """The page has come, meets WCAG, fits a small phone, and has run nobody's script."""
        expect(self.page.locator("h1")).to_contain_text(heading)
        self.page.wait_for_load_state()
        assert self._violations(self.page) == []
        assert self.page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [
            None,
            320,
        ]

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).first.click()

    def choose(self, label, name, data):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        self.page.get_by_label(label).set_input_files(file)


@pytest.fixture
def visit(api, page, axe_violations):
    page.set_viewport_size({"width": 320, "height": 700})
    with listening(api.app) as url:
        page.goto(f"{url}/login")
        yield Visit(page, axe_violations)
        page.close()


def responses():
    random = np.random.default_rng(1)
    right = random.logistic(size=(200, 8)) < random.normal(size=(200, 1)) - list(TRUE.values())
    rows = (f"p{k}," + ",".join(map(str, row)) for k, row in enumerate(right.astype(int)))
    return "\n".join([",".join(["person", *TRUE]), *rows]).encode()


def test_from_the_login_to_an_edited_item(api, visit, page):
    visit.check("Sign in")
    page.goto(f"{page.url}#{api.key}")
    visit.check("From a bank")
    assert api.key not in page.url
    visit.press("Upload a bank", "link")
    visit.choose("Bank file", "bad.csv", f'id,difficulty\na,"{SCRIPT}"\na,1\n'.encode())
    visit.press("Upload")
    expect(page.get_by_role("alert")).to_be_focused()
    visit.check("Banks")
    visit.choose("Bank file", "kinds.zip", every_kind())
    visit.press("Upload")
    visit.check("kinds")

    visit.press(f"0{SCRIPT}", "link")
    visit.check(SCRIPT)
    assert page.locator(".question img").evaluate("image => image.naturalWidth") == 240
    assert page.locator(".question math").count() > 3
    visit.press("Edit", "link")
    visit.check("Edit")
    page.get_by_label("Prompt").fill(f"Is\n{SCRIPT} text?")
    page.get_by_label("Option A").fill(SCRIPT)
    visit.press("Save")
    expect(page.locator(".prompt")).to_have_text(f"Is {SCRIPT} text?")
    expect(page.locator(".option").first).to_contain_text(SCRIPT)
    visit.press("kinds", "link")
    visit.press("Versions", "link")
    expect(page.get_by_label("Bank file")).to_be_visible()
    visit.check("kinds")
    visit.press("From 1", "link")
    expect(page.locator("ins").first).to_contain_text(SCRIPT)
    visit.check("kinds")
    visit.press("Sign out")
    expect(page.locator("h1")).to_have_text("Sign in")


def test_from_responses_to_a_saved_bank(api, visit, page, tmp_path, monkeypatch):
    # No runner beats for this job, which may have kernels to compile.
    monkeypatch.setattr("server.jobs.records.SECONDS_UNTIL_LOST", 3600)
    api.upload("quiz", bank(measured=0))
    page.goto(f"{page.url}#{api.key}")
    visit.press("Calibrate", "link")
    visit.choose("Response file", "answers.csv", responses())
    page.get_by_label("Bank", exact=True).select_option("quiz")
    visit.press("Calibrate")
    visit.check("Calibration")
    claim = claim_next(api.database)
    claim.beat(0.4)
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.4")
    claim.finish(perform(api.database, claim.job, lambda done, total: None))
    visit.check("Calibration of quiz")

    visit.press("Read the full report", "link")
    expect(page.get_by_role("heading", name="Findings")).to_be_visible()
    page.wait_for_load_state()
    assert page.locator("img").first.evaluate("image => image.naturalWidth") > 0
    expect(page.locator("#sorting")).to_be_hidden()  # The report's own script would show it.
    page.go_back()
    visit.press("Save as a bank")
    expect(page.get_by_role("status")).to_have_text("Saved as version 2.")
    (tmp_path / "answers.csv").write_bytes(responses())
    fit, items = (
        rc.calibrate(rc.read_responses(tmp_path / "answers.csv")),
        every(api, "banks/quiz/items"),
    )
    assert [item["difficulty"] for item in items] == pytest.approx(fit.difficulty)
    assert items[3]["prompt"] == "3?"

    console, save = Console(api), f"calibrations/{claim.job}"
    api("PATCH", "banks/quiz/items/q1", {"key": "A"})
    api.upload("other", bank(measured=8))
    assert [
        console.post(save, {"name": name}).status_code for name in ("quiz", "other", "new")
    ] == [200, 422, 200]
    console.post("calibrate", {"file": upload("person,a\n")})
    claim = claim_next(api.database)
    claim.finish(Failure("invalid_input", "", [Problem("There are no rows.", place=SCRIPT)]))
    page.goto(page.url.replace("banks/quiz", f"jobs/{claim.job}"))
    expect(page.get_by_role("alert")).to_contain_text(f"{SCRIPT} There are no rows.")
    visit.check("Calibration")


def test_from_a_tests_answers_to_an_accepted_proposal(api, visit, page):
    sit(api, bank(measured=6), length=6, pretest_items=2)
    page.goto(f"{page.url}#{api.key}")
    visit.press("Refresh a bank", "link")
    page.get_by_text("Model, method and scale").click()
    visit.check("Calibrate")
    page.get_by_label("Fewest answers").fill("30")
    visit.press("Refresh its bank")
    expect(page.get_by_role("progressbar", name="Progress")).to_be_visible()
    run_job(api.database)
    visit.check("Proposal for quiz")
    page.get_by_label("Accept the change to q7").uncheck()
    page.get_by_label("Also give new sessions").check()
    visit.press("Accept the ticked changes")
    expect(page.get_by_role("status")).to_contain_text("Saved as version 2. New sessions")
    assert [item["status"] for item in every(api, "banks/quiz/items")[6:]] == ["active", "pretest"]
    assert api("GET", "tests/quiz").json["bank_version"] == 2
    visit.press("Jobs", "link")
    visit.check("Jobs")
