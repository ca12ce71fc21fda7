"""Every page, as axe-core finds it: light and wide, and then dark on a phone."""

import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe

from controlplane.demo import shop
from tests.ui.browsing import wait_for_ace

pytestmark = pytest.mark.slow

VIEWS = (("light", 1280), ("dark", 390))
# The pages of these kinds stand for those of all others.
KINDS = ("databases", "secrets", "persistentvolumeclaims")
# Links lead from these to the rest.
STARTS = (
    "/ui/namespaces/shop/",
    "/ui/objects/persistentvolumeclaims/analytics/report-data/",
    "/ui/objects/secrets/shop/payment-keys/",
    "/ui/objects/databases.example.com/shop/orders/",
    "/ui/access/abilities?kind=User&name=ann",
)
# `Axe.run` would load the script for each view and send its whole report back, which takes several times as long.
SERIOUS_FAULTS = """async () => (await axe.run({ resultTypes: ["violations"], preload: false })).violations
    .filter((rule) => ["serious", "critical"].includes(rule.impact))
    .flatMap((rule) => rule.nodes.slice(0, 2).map((node) => `${rule.id}: ${node.html.slice(0, 150)}`))"""


def sort_of(address):
    """The same for two addresses of one page. None for a page that another kind's stands for."""
    path = re.sub("^/ui/(namespaces/[^/]+/)?", "", urlsplit(address).path)
    if (kind := re.match(r"(?:kinds|objects)/(\w+)", path)) and kind[1] not in KINDS:
        return None
    return re.sub(r"^(objects/[^/]+)/[^/]+/[^/]+|^(definitions|deleted|restores)/.+", r"\1\2/*", path)


def faults_of(page, axe):
    page.evaluate(axe.axe_script)
    for theme, width in VIEWS:
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size({"width": width, "height": 900})
        yield from (f"{theme}: {fault}" for fault in page.evaluate(SERIOUS_FAULTS))
        if page.evaluate("document.documentElement.scrollWidth") > width:
            yield f"it is wider than {width} pixels"


def test_no_page_has_a_serious_fault_or_overflows_a_phone(start_server, open_page):
    server = start_server("--simulate-nodes=3", "--simulate-workloads", "--extension=controlplane.demo.kinds")
    shop.fill(server.kubeconfig)
    axe, faults, url = Axe(), {}, server.api.url

    def check(name):
        wait_for_ace(page)
        faults[name] = list(faults_of(page, axe))

    def press(button):
        wait_for_ace(page)
        with page.expect_navigation():
            page.get_by_role("button", name=button, exact=True).first.click()
        check(f"{sort_of(page.url)}, after {button}")

    page = open_page(url=url)
    page.goto("/ui/sign-in")
    check("sign-in")
    page = open_page(server.api.token, url)
    page.evaluate("localStorage.clear()")  # which brings back the full YAML editor
    page.goto("/ui/people")
    page.get_by_label("Name", exact=True).fill("ann")
    page.get_by_label("Password", exact=True).fill("correct horse")
    press("Add the user")
    press("Create a token")
    page.goto("/ui/namespaces/shop/access")
    page.get_by_label("Name", exact=True).fill("ann")
    press("Grant the role")
    page.goto("/ui/objects/databases.example.com/shop/orders/history")
    press("Go back to this")
    page.goto("/ui/namespaces/shop/kinds/databases.example.com/new")
    press("Review changes")  # with no name, and so with a fault
    page.goto("/ui/namespaces/shop/kinds/configmaps/")
    page.get_by_role("checkbox").last.check()
    press("Delete selected")
    page.goto("/ui/apply")
    manifest = b"{apiVersion: v1, kind: ConfigMap, metadata: {name: new, namespace: shop}}"
    page.locator("[type=file]").set_input_files({"name": "new.yaml", "mimeType": "text/yaml", "buffer": manifest})
    press("Review changes")
    press("Confirm")

    waiting = list(STARTS)
    for address in waiting:
        if (sort := sort_of(address)) is not None and sort not in faults:
            assert page.goto(address).ok, address
            check(sort)
            found = page.eval_on_selector_all("a[href]:not(svg a)", "all => all.map(each => each.href)")
            waiting += [each for each in found if each.startswith(f"{url}/ui/")]

    page = open_page(url=url)
    page.goto("/ui/account")
    page.get_by_label("User name").fill("ann")
    page.get_by_label("Password").fill("correct horse")
    press("Sign in with the password")

    assert {name: found for name, found in faults.items() if found} == {}
    assert {"account", "access/abilities", "apply", "definitions/*", "deleted/*", "sessions"} < set(faults)
