"""Running an action in the web admin."""

import pytest
from playwright.sync_api import expect

from tests.support.waiting import eventually
from tests.typed.stores import audited, path, settle, store
from tests.typed.test_actions import RBAC, actions_run
from tests.ui import conftest
from tests.ui.browsing import follow

pytestmark = pytest.mark.slow
browser, open_page, page = conftest.browser, conftest.open_page, conftest.page
DRY_RUN = "audit.controlplane/dry-run"
SEND_AT_ONCE = """form => Promise.all([1, 2, 3, 4].map(
    () => fetch(location.href, {method: "POST", body: new FormData(form)}).then(reply => reply.status)))"""


@pytest.fixture
def address(api, namespace):
    api.must("POST", path(namespace), store())
    settle(api)
    return f"/ui/objects/stores.typed.dev/{namespace}/a/"


def test_a_form_shows_its_faults_and_then_runs_once(page, address, namespace, journal):
    page.goto(address)
    page.get_by_role("link", name="Move away").click()
    page.get_by_label("To host").fill("<b>")
    page.get_by_label("Copies").fill("0")
    page.get_by_role("button", name="Run move-away").click()
    expect(page.get_by_label("Copies")).to_have_attribute("aria-invalid", "true")
    assert actions_run(journal, namespace) == []

    page.get_by_label("Copies").fill("2")
    assert page.locator("form.editing").evaluate(SEND_AT_ONCE) == [200] * 4
    page.get_by_role("button", name="Run move-away").click()
    expect(page.locator("pre")).to_contain_text("newHost: <b>")
    page.reload()
    expect(page.locator("pre")).to_contain_text("newHost: <b>")

    assert actions_run(journal, namespace) == ["move to <b> for admin"]
    real = eventually(lambda: [e for e in audited(journal, namespace, "move-away") if DRY_RUN not in e["annotations"]])
    assert [event["user"]["username"] for event in real] == ["admin"]


def test_a_failure_is_shown_and_back_does_not_offer_the_form_again(api, page, address, namespace, journal):
    api.must("PATCH", path(namespace, "a"), {"spec": {"outcome": "terminal"}})
    settle(api)
    page.goto(f"{address}actions/move-away")
    page.get_by_label("To host").fill("b")
    page.get_by_role("button", name="Run move-away").dblclick()
    expect(page.get_by_role("alert")).to_contain_text("this cannot work")
    follow(page, "Back to a")
    page.go_back()

    expect(page.get_by_role("alert")).to_contain_text("this cannot work")
    assert actions_run(journal, namespace) == ["move to b for admin"]
    api.must("PATCH", path(namespace, "a"), {"spec": {"outcome": "ok"}})


def test_only_a_granted_action_is_offered_or_run(api, open_page, address, namespace, journal):
    accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
    api.must("POST", accounts, {"metadata": {"name": "robot"}})
    rule = {"apiGroups": ["typed.dev"], "resources": ["stores", "stores/ping"], "verbs": ["get", "create"]}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/roles", {"metadata": {"name": "pinger"}, "rules": [rule]})
    subject = {"kind": "ServiceAccount", "name": "robot"}
    binding = {"metadata": {"name": "b"}, "roleRef": {"kind": "Role", "name": "pinger"}, "subjects": [subject]}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", binding)
    page = open_page(api.must("POST", f"{accounts}/robot/token", {"spec": {}})["status"]["token"])
    page.goto(address)

    expect(page.get_by_role("link", name="Move away")).to_have_count(0)
    assert [page.request.get(f"{address}actions/{name}").status for name in ("move-away", "status")] == [403, 404]
    page.get_by_role("link", name="Ping", exact=True).click()
    page.get_by_role("button", name="Run ping").click()
    expect(page.get_by_role("status")).to_have_text("The action succeeded.")
    assert actions_run(journal, namespace) == ["ping"]
