"""What a person does while a page, or an update of it, is still arriving."""

import pytest
from playwright.sync_api import expect

from tests.ui.browsing import press
from tests.ui.test_lists import add_map, names

pytestmark = pytest.mark.slow

SLOW_LINK = {"offline": False, "latency": 200, "downloadThroughput": 100_000, "uploadThroughput": -1}
# Runs `act` in the first frame that shows the element. Playwright itself looks too seldom to be as quick as that.
AT_FIRST_SIGHT = """requestAnimationFrame(function look() {{
  const element = document.querySelector("{selector}");
  if (!element) return requestAnimationFrame(look);
  if (!sessionStorage.acted) {{ sessionStorage.acted = true; {act} }}
}});"""


def open_slowly(page, address, selector, act):
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    network.send("Network.clearBrowserCache")
    network.send("Network.emulateNetworkConditions", SLOW_LINK)
    page.add_init_script(AT_FIRST_SIGHT.format(selector=selector, act=act))
    page.goto(address)
    page.wait_for_function("() => sessionStorage.acted")
    network.detach()


@pytest.mark.parametrize("lines", [pytest.param(1, id="scripts-come-last"), pytest.param(2000, id="text-comes-last")])
def test_text_typed_at_first_sight_joins_the_whole_object_and_is_kept_as_a_draft(page, api, namespace, lines):
    path, data = f"/api/v1/namespaces/{namespace}/configmaps", {f"key-{number}": "x" * 80 for number in range(lines)}
    api.must("POST", path, {"metadata": {"name": "notes"}, "data": data})
    type_first_line = "element.focus(); element.setSelectionRange(0, 0); document.execCommand('insertText', 0, '#\\n')"
    open_slowly(page, f"/ui/objects/configmaps/{namespace}/notes/edit", "#text", type_first_line)
    typed = page.locator("#text").input_value()
    assert (typed[:2], typed.count("key-")) == ("#\n", lines)

    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    press(page, "Restore the draft")
    assert page.locator("#text").input_value() == typed


def test_a_policy_chosen_at_first_sight_is_previewed(page, api, namespace):
    owner = api.must("POST", f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": {"name": "parent"}})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "parent", "uid": owner["metadata"]["uid"]}
    add_map(api, namespace, "child", ownerReferences=[reference])

    open_slowly(page, f"/ui/objects/configmaps/{namespace}/parent/delete", "[value=Orphan]", "element.click()")

    expect(page.get_by_role("region", name="Will stay, without this owner")).to_contain_text("child")


def test_an_update_that_arrives_during_a_click_does_not_swallow_it(page, api, namespace):
    add_map(api, namespace, "map-a")
    page.goto(f"/ui/namespaces/{namespace}/kinds/configmaps/?q=map-")
    page.evaluate(
        "addEventListener('htmx:afterOnLoad', ({ detail }) => (window.updated ||= detail.xhr.status === 200))"
    )
    page.get_by_label("Select map-a").hover()

    page.mouse.down()
    add_map(api, namespace, "map-b")
    page.wait_for_function("() => window.updated")
    page.mouse.up()

    expect(names(page)).to_have_text(["map-a", "map-b"])
    expect(page.get_by_label("Select map-a")).to_be_checked()
