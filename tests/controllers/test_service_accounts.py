from tests.support.waiting import eventually


def default_account(api, namespace):
    reply = api.get(f"/api/v1/namespaces/{namespace}/serviceaccounts/default")
    return reply.body if reply.code == 200 else None


def test_the_system_namespaces_have_a_default_account(api):
    for namespace in ("default", "kube-system", "kube-public", "kube-node-lease"):
        eventually(lambda namespace=namespace: default_account(api, namespace))


def test_a_deleted_default_account_is_made_again(api, namespace):
    first = eventually(lambda: default_account(api, namespace))

    api.must("DELETE", f"/api/v1/namespaces/{namespace}/serviceaccounts/default")

    second = eventually(lambda: default_account(api, namespace))
    assert second["metadata"]["uid"] != first["metadata"]["uid"]


def test_the_default_account_goes_with_its_namespace(api, namespace):
    eventually(lambda: default_account(api, namespace))

    api.must("DELETE", f"/api/v1/namespaces/{namespace}")

    eventually(lambda: api.get(f"/api/v1/namespaces/{namespace}").code == 404)
    assert default_account(api, namespace) is None
