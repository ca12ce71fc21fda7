"""Steps that end only when the next page has loaded.

A bare click returns when the next page has begun to arrive. Whatever then reads the page without `expect`, such as
`input_value`, `content` or `evaluate`, may find half of it: a text area is there, and empty, before its text is parsed.
Chromium may also refuse `go_back` at that moment.
"""

from playwright.sync_api import expect


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def wait_for_ace(page):
    """Ace arrives after the page and moves the buttons below it. Without a YAML editor, this returns at once."""
    if page.locator(".yaml-editor").count():
        expect(page.locator(".ace_line").first).to_be_attached()
