"""Real Chromium, one for each test process."""

import logging
import os
import shutil
import threading

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import sync_playwright
from werkzeug.serving import make_server

from tests.server.pages.site import Site
from tests.server.support import serving_in_process

RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A tab with storage of its own. A script's error or a breach of the policy fails the test."""
    context = browser.new_context(locale="en-GB", timezone_id="UTC")
    context.set_default_timeout(20_000)
    faults = []
    context.on("weberror", lambda event: faults.append(event.error.message))
    context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield context.new_page()
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with serving_in_process(tmp_path_factory.mktemp("site")) as api:
        server = make_server("127.0.0.1", 0, api.app, threaded=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield Site(api, f"http://127.0.0.1:{server.port}")
        server.shutdown()


@pytest.fixture
def axe_violations():
    """What gives a page's violations of WCAG 2.2 AA and of axe's best practices, a line each."""

    def violations(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE_SCRIPT)
        options = {"runOnly": RULES, "resultTypes": ["violations"], "preload": False}
        found = page.evaluate("async (how) => (await axe.run(how)).violations", options)
        return [f"{rule['id']}: {node['html']}" for rule in found for node in rule["nodes"]]

    return violations
