"""A real Chromium. Any error in its console fails the test."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import require
from tests.support.waiting import PATIENCE_SECONDS
from tests.ui.visitor import Visitor


@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def admin(server):
    visitor = Visitor(server)
    assert visitor.post("/ui/sign-in", token=server.api.token).code == 303
    return visitor


@pytest.fixture
def open_page(browser, server):
    """`open_page(token)` is signed in with that token, and `open_page()` is not signed in."""
    faults, contexts = [], []

    def open_page(token=None, url=server.api.url):
        # Tests fill the YAML editor's text area. test_drafts.py switches to Ace.
        plain = {"origins": [{"origin": url, "localStorage": [{"name": "editor", "value": "plain"}]}]}
        contexts.append(browser.new_context(base_url=url, ignore_https_errors=True, storage_state=plain))
        page = contexts[-1].new_page()
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on("pageerror", faults.append)
        if token:
            page.goto("/ui/sign-in")
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Sign in with the token").click()
            page.wait_for_url("**/ui/")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(open_page, server):
    """Signed in as the administrator."""
    return open_page(server.api.token)
