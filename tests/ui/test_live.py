"""A list that changes while a person works in it."""

import pytest
from playwright.sync_api import expect

from tests.ui.test_lists import add_map, names

pytestmark = pytest.mark.slow


def ticked(page):
    return page.eval_on_selector_all("[name=object]:checked", "all => all.map(box => box.value.split('/')[1])")


def test_ticks_focus_and_scroll_survive_back_and_rows_that_leave(page, api, namespace):
    for number in range(50):
        add_map(api, namespace, f"map-{number:02}")
    page.goto(f"/ui/namespaces/{namespace}/kinds/configmaps/?q=map-")
    for name in ("map-20", "map-48"):
        page.get_by_label(f"Select {name}").check()

    page.get_by_role("link", name="map-22").click()
    page.wait_for_url("**/map-22/")
    add_map(api, namespace, "map-0")
    page.go_back()
    expect(names(page).first).to_have_text("map-0")
    expect(page.get_by_text("50 of 51 objects, 2 selected")).to_be_visible()
    assert ticked(page) == ["map-20", "map-48"]

    box = page.get_by_label("Select map-20")
    box.focus()
    box.evaluate("box => box.scrollIntoView({block: 'center'})")
    height = box.bounding_box()["y"]
    add_map(api, namespace, "map-0-0")
    expect(page.get_by_text("Selected, and no longer on this page")).to_be_attached()
    assert ticked(page) == ["map-20", "map-48"]
    assert box.bounding_box()["y"] == pytest.approx(height, abs=2)
    expect(box).to_be_focused()

    api.must("DELETE", f"/api/v1/namespaces/{namespace}/configmaps/map-20")
    expect(page.get_by_label("Select map-21")).to_be_focused()
    assert ticked(page) == ["map-48"]


def test_a_page_says_when_its_updates_stop_and_resume(browser, server, namespace):
    """In a context of its own, since a request that fails is an error in the console."""
    with browser.new_context(base_url=server.api.url, ignore_https_errors=True) as context:
        page, address = context.new_page(), f"/ui/namespaces/{namespace}/kinds/configmaps/"
        page.goto(address)
        page.get_by_label("Token").fill(server.api.token)
        page.get_by_role("button", name="Sign in with the token").click()
        page.wait_for_url(f"**{address}")
        status = page.locator("#live-status")

        context.set_offline(True)
        expect(status).to_contain_text("the server does not answer")
        add_map(server.api, namespace, "meanwhile")
        context.set_offline(False)
        expect(status).to_contain_text("Updates have resumed")
        expect(page.get_by_role("link", name="meanwhile")).to_be_visible()

        context.clear_cookies()
        expect(status).to_contain_text("your session has ended")
        status.get_by_role("link", name="Sign in again").click()
        page.wait_for_url(f"**/ui/sign-in?next=*{namespace}*")
