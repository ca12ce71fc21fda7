"""Evicting from the page of budgets."""

from playwright.sync_api import expect

from tests.support.waiting import eventually


def test_eviction_sent_twice_is_allowed_and_then_refused_with_the_reason(page, api, namespace):
    pods = f"/api/v1/namespaces/{namespace}/pods"
    eventually(lambda: api.get(f"/api/v1/namespaces/{namespace}/serviceaccounts/default").code == 200)
    for name in ("web-1", "web-2"):
        spec = {"containers": [{"name": "web", "image": "web"}]}
        pod = api.must("POST", pods, {"metadata": {"name": name, "labels": {"app": "web"}}, "spec": spec})
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        api.must(
            "PUT",
            f"{pods}/{name}/status",
            pod | {"metadata": {"name": name, "labels": {"app": "web"}}, "status": status},
        )
    budgets = f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    api.must("POST", budgets, {"metadata": {"name": "web"}, "spec": spec})
    eventually(lambda: api.must("GET", f"{budgets}/web")["status"]["disruptionsAllowed"] == 1)

    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"/ui/budgets?namespace={namespace}")
    expect(page.get_by_role("region", name="web")).to_contain_text("2 healthy, 1 required")
    page.get_by_role("button", name="Evict web-1").evaluate(
        """async ({ form }) => {
          const body = new FormData(form), copy = form.cloneNode(true);
          await fetch(location.href, { method: "POST", body });
          document.body.appendChild(copy).submit();
        }"""
    )
    expect(page.get_by_text("Evicted pod web-1.")).to_be_visible()
    expect(page.get_by_role("region", name="web")).to_contain_text("1 healthy, 1 required, 1 expected")
    page.get_by_role("button", name="Evict web-2").click()
    expect(page.get_by_role("alert")).to_contain_text("needs 1 healthy, has 1")
    assert [pod["metadata"]["name"] for pod in api.must("GET", pods)["items"]] == ["web-2"]
