"""Legal but unusual objects, as the pages show them. These need no browser."""

import json

import pytest

from tests.ui.test_sign_in import Visitor


@pytest.fixture
def admin(server):
    visitor = Visitor(server)
    assert visitor.post("/ui/sign-in", token=server.api.token).code == 303
    return visitor


def test_the_overview_shows_a_pod_whose_grace_period_outlasts_the_calendar(admin, api, namespace):
    pods = f"/api/v1/namespaces/{namespace}/pods"
    spec = {"nodeName": "nowhere", "containers": [{"name": "main", "image": "nginx"}]}
    api.must("POST", pods, {"metadata": {"name": "patient"}, "spec": spec})
    api.must("DELETE", f"{pods}/patient?gracePeriodSeconds={10**12}")

    reply = admin.send("GET", f"/ui/?namespace={namespace}")
    api.must("DELETE", f"{pods}/patient?gracePeriodSeconds=0")

    assert reply.code == 200
    assert f'href="/ui/objects/pods/{namespace}/patient/"' in reply.body


def test_a_notice_spells_a_name_as_it_is(admin, namespace):
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role"}
    text = json.dumps(role | {"metadata": {"name": "café <b>", "namespace": namespace}})

    saved = admin.post("/ui/kinds/roles.rbac.authorization.k8s.io/new", action="save", text=text)

    assert "Role café &lt;b&gt; was created." in admin.send("GET", saved.headers["Location"]).body
