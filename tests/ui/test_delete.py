"""Deleting after a preview, and restoring."""

from playwright.sync_api import expect

from tests.support.waiting import eventually


def create(api, namespace, name, owner=None, **metadata):
    if owner:
        reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": owner["name"], "uid": owner["uid"]}
        metadata["ownerReferences"] = [reference]
    body = {"metadata": {"name": name, **metadata}}
    return api.must("POST", f"/api/v1/namespaces/{namespace}/configmaps", body)["metadata"]


def exists(api, namespace, name):
    return api.get(f"/api/v1/namespaces/{namespace}/configmaps/{name}").code == 200


def test_delete_is_previewed_and_typed_out_and_can_be_restored(page, api, namespace):
    create(api, namespace, "child", create(api, namespace, "parent"))
    page.goto(f"/ui/objects/configmaps/{namespace}/parent/delete")
    page.get_by_role("radio", name="Orphan").check()
    expect(page.get_by_role("region", name="Will stay, without this owner")).to_contain_text("child")
    expect(page.get_by_label("Type parent to confirm")).to_have_count(0)
    page.get_by_role("radio", name="Background").check()
    expect(page.get_by_role("region", name="Will be deleted")).to_contain_text("child")

    page.get_by_label("Type parent to confirm").fill("child")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("That does not match")).to_be_visible()
    assert exists(api, namespace, "parent")
    page.get_by_label("Type parent to confirm").fill("parent")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted ConfigMap parent.")).to_be_visible()
    eventually(lambda: not exists(api, namespace, "child"))

    page.goto(f"/ui/deleted?namespace={namespace}")
    expect(page.get_by_role("main").get_by_role("listitem")).to_contain_text(["parent and 1 more"])
    expect(page.get_by_role("main").get_by_role("listitem")).to_have_count(1)
    page.get_by_role("link", name="Restore parent").click()
    expect(page.get_by_role("region", name="What the restore will do")).to_contain_text("child")
    assert not exists(api, namespace, "parent")
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_text("Restored ConfigMap parent and 1 more.")).to_be_visible()
    assert exists(api, namespace, "child")


def test_object_replaced_since_the_preview_is_not_deleted(page, api, namespace):
    create(api, namespace, "settings")
    page.goto(f"/ui/objects/configmaps/{namespace}/settings/delete")
    api.must("DELETE", f"/api/v1/namespaces/{namespace}/configmaps/settings")
    create(api, namespace, "settings")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was deleted")
    assert exists(api, namespace, "settings")
