"""From an uploaded bank to downloaded results, in Chromium."""

import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.server.pages.sitting import run_job
from tests.server.pages.taking import at
from tests.server.support import QUIZ, rows, serving_in_process

NAME = "<img src=x onerror=alert(1)>Ada"
ID = "<script>alert(2)</script>"
PICTURES_LOADED = "[...document.images].every((one) => one.complete && one.naturalWidth > 0)"


@pytest.fixture
def served(tmp_path):
    """An empty application on loopback, and its address."""
    with serving_in_process(tmp_path, publish=False) as api:
        server = make_server("127.0.0.1", 0, api.app, threaded=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield api, f"http://127.0.0.1:{server.port}"
        server.shutdown()


def test_from_an_uploaded_bank_to_downloaded_results(served, page, axe_violations):
    def judge(text):
        page.get_by_text(text).first.wait_for()
        page.wait_for_load_state()
        assert page.evaluate(PICTURES_LOADED)
        assert axe_violations(page) == []

    def follow(role, name, text):
        page.get_by_role(role, name=name, exact=True).first.click()
        judge(text)

    def download(name):
        with page.expect_download() as file:
            page.get_by_role("link", name=name).click()
        return rows(file.value.path().read_bytes())

    (api, url), dialogs = served, []
    page.context.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.clock.install()
    page.goto(f"{url}/console/login#{api.key}")
    follow("link", "Banks", "Upload a bank")
    bank = {
        "name": "sums.csv",
        "mimeType": "text/csv",
        "buffer": QUIZ.replace("secret", ID).encode(),
    }
    page.get_by_label("Bank file").set_input_files(bank)
    follow("button", "Upload", f"{ID}-0")

    follow("link", "Tests", "No test is published yet")
    follow("link", "Design a test", "The usual settings")
    page.get_by_label("Name", exact=True).fill("entry")
    page.get_by_label("Fixed length").fill("three")
    follow("button", "Preview", "Give a whole number")
    expect(page.get_by_label("Fixed length")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Fixed length").fill("3")
    follow("button", "Preview", "Waiting for its turn")
    run_job(api.database)
    judge("Publish this design")
    expect(page.get_by_role("definition").first).to_have_text("3.0")
    follow("button", "Publish", "Version 1 is published.")

    follow("link", "Invite", "Names or ids")
    page.get_by_label("Names or ids").fill(f"{NAME}\nBob")
    follow("button", "Make the links", "2 new links")
    page.get_by_role("button", name=f"Copy the link for {NAME}").click()
    expect(page.locator("#status")).to_contain_text("Copied")
    link = page.evaluate("navigator.clipboard.readText()")
    saved = download("Download the links as CSV")[0]
    assert (saved["examinee"], saved["invitation_status"], saved["url"]) == (NAME, "invited", link)

    examinee = page.context.new_page()

    def answer(position, option):
        at(examinee, f"Question {position}")
        examinee.get_by_role("radio").nth(option).check()
        examinee.keyboard.press("Enter")

    examinee.goto(link)
    examinee.get_by_role("button", name="Start").click()
    at(examinee, "Question 1")
    assert axe_violations(examinee) == []
    follow("link", "Live", NAME)
    watched, answered = page.get_by_role("link", name=NAME), page.locator("tbody td").first
    watched.focus()
    answer(1, 1)
    at(examinee, "Question 2")
    page.clock.fast_forward(5_000)
    expect(answered).to_have_text("1")
    expect(watched).to_be_focused()

    page.get_by_role("button", name="Pause").click()
    answer(2, 0)
    at(examinee, "Question 3")
    page.clock.fast_forward(5_000)
    answer(3, 1)
    at(examinee, "You have finished")
    assert answered.inner_text() == "1"
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("Nobody is taking the test")).to_be_visible()

    follow("link", "Sessions", "Bob")
    follow("link", NAME, "Why it stopped")
    expect(page.get_by_role("heading", level=1)).to_have_text(NAME)
    expect(page.get_by_role("rowheader").first).to_have_text(f"{ID}-10")
    shown = page.get_by_role("definition").first.inner_text()

    follow("link", "entry", "Downloads")
    ada, bob = download("Download results as CSV")
    assert (ada["examinee"], ada["state"], bob["state"]) == (NAME, "finished", "invited")
    assert f"{float(ada['ability']):.2f}" == shown
    assert [row["score"] for row in download("Download responses as CSV")] == ["1", "0", "1"]
    assert dialogs == []
