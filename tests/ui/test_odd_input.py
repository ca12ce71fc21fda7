"""Legal but unusual objects, as the pages show them. These need no browser."""

import json

from tests.support.waiting import eventually


def test_the_overview_shows_a_pod_whose_grace_period_outlasts_the_calendar(admin, api, namespace):
    pods = f"/api/v1/namespaces/{namespace}/pods"
    spec = {"nodeName": "nowhere", "containers": [{"name": "main", "image": "nginx"}]}
    api.must("POST", pods, {"metadata": {"name": "patient"}, "spec": spec})
    api.must("DELETE", f"{pods}/patient?gracePeriodSeconds={10**12}")

    reply = admin.send("GET", f"/ui/overview?namespace={namespace}")
    api.must("DELETE", f"{pods}/patient?gracePeriodSeconds=0")

    assert reply.code == 200
    assert f'href="/ui/objects/pods/{namespace}/patient/"' in reply.body


def test_a_notice_spells_a_name_as_it_is(admin, namespace):
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role"}
    text = json.dumps(role | {"metadata": {"name": "café <b>", "namespace": namespace}})

    saved = admin.post("/ui/kinds/roles.rbac.authorization.k8s.io/new", action="save", text=text)

    assert "Role café &lt;b&gt; was created." in admin.send("GET", saved.headers["Location"]).body


def test_the_form_edits_text_as_text_even_if_its_schema_has_properties(admin, api, namespace):
    odd = {"type": "string", "properties": {"inner": {"type": "string"}}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"word": odd}}}
    spec = {
        "group": "odd.example.com",
        "scope": "Namespaced",
        "names": {"kind": "Oddity", "plural": "oddities"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    api.must("POST", definitions, {"metadata": {"name": "oddities.odd.example.com"}, "spec": spec})
    oddities = f"/apis/odd.example.com/v1/namespaces/{namespace}/oddities"
    eventually(lambda: api.get(oddities).code == 200)
    head = {"apiVersion": "odd.example.com/v1", "kind": "Oddity", "metadata": {"name": "one"}}
    api.must("POST", oddities, head | {"word": "serendipity"})

    reply = admin.send("GET", f"/ui/objects/oddities.odd.example.com/{namespace}/one/edit")
    api.must("DELETE", f"{definitions}/oddities.odd.example.com")
    eventually(lambda: api.get(f"{definitions}/oddities.odd.example.com").code == 404)

    assert reply.code == 200
    assert "\nserendipity</textarea>" in reply.body
