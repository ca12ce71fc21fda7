"""The lifecycle features have queries of their own, which the other tests run on SQLite alone."""

from tests.lifecycle import graphs
from tests.lifecycle.graphs import claim, collection_of, config_map, path_of, pod, reference_to, settle

PROTECTED = "controlplane.internal/protected"


def test_a_namespace_is_searched_protected_previewed_explained_and_restored(start_server, postgres):
    api = start_server(env={"DATABASE_URL": postgres.new_database()}).api
    namespace = api.create_namespace()
    path, target = f"/api/v1/namespaces/{namespace}", {"apiVersion": "v1", "resource": "namespaces", "name": namespace}

    def create(obj):
        return api.must("POST", collection_of(obj), obj)

    def ask(plural, body):
        return api.must("POST", f"/apis/controlplane.internal/v1/{plural}", body)

    owner = create(config_map(namespace, "owner", labels={"set": "x"}))
    marks = {"labels": {"set": "x"}, "annotations": {PROTECTED: "true"}}
    vault = create(config_map(namespace, "vault", ownerReferences=[reference_to(owner)], **marks))
    create(claim(namespace, "data"))
    user = create(pod(namespace, "user", ["data"], graphs.NODE))

    search = {"apiVersion": "v1", "resource": "configmaps", "labelSelector": "set=x", "limit": 1}
    search |= {"where": "object.data.name != ''", "sortBy": ".data.name", "reverse": True}
    first = ask("searches", search)
    second = ask("searches", search | {"continue": first["continue"]})
    assert first["items"] + second["items"] == [vault, owner]

    assert [api.delete(each).code for each in (path_of(vault), path_of(owner), path)] == [403, 403, 403]
    api.must("PATCH", path_of(vault), {"metadata": {"annotations": {PROTECTED: None}}})

    foreseen = {group["outcome"]: group["objects"] for group in ask("previews", {"target": target})["outcomes"]}
    assert {each["name"] for each in foreseen["Held"]} == {namespace, "user"}
    assert {each["name"] for each in foreseen["Deferred"]} >= {"owner", "vault", "data"}

    api.must("DELETE", path)
    settle(api)
    node = ask("explanations", target)
    while node["causes"]:
        node = node["causes"][0]
    assert node["reason"] == "GracePeriod"

    api.must("DELETE", path_of(user), {"gracePeriodSeconds": 0})
    settle(api)
    assert api.get(path).code == 404
    assert {each["name"] for each in ask("restores", target)["objects"]} >= {"owner", "vault", "data", "user"}
    owner, vault = (api.must("GET", path_of(each)) for each in (owner, vault))
    assert vault["metadata"]["ownerReferences"] == [reference_to(owner)]
