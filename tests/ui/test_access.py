"""Granting and withdrawing roles, and what the pages say that someone may do."""

import html
import re

import pytest

from tests.ui.visitor import Visitor

RBAC = "/apis/rbac.authorization.k8s.io/v1/namespaces"


@pytest.fixture
def owner(server, admin, namespace):
    """Holds `admin` in the namespace, through a group."""
    admin.post("/ui/people", name=f"owner-{namespace}", groups=f"owners-{namespace}")
    change(admin, "grant", namespace, f"owners-{namespace}", "admin", "Group")
    visitor = Visitor(server)
    visitor.post("/ui/sign-in", token=admin.new_token(f"owner-{namespace}")[0])
    return visitor


def change(visitor, action, namespace, name, role, kind="User"):
    role = role if "/" in role else f"ClusterRole/{role}"
    return visitor.post("/ui/access", action=action, kind=kind, name=name, role=role, **{"in": namespace})


def holders(api, namespace, role):
    found = api.must("GET", f"{RBAC}/{namespace}/rolebindings")["items"]
    return [[each["name"] for each in item.get("subjects", ())] for item in found if item["roleRef"]["name"] == role]


def text_of(reply):
    return " ".join(html.unescape(re.sub("<.*?>", "", reply.body.partition("<main")[2])).split())


def test_a_namespaces_admin_grants_only_what_they_hold_and_only_there(api, owner, namespace):
    offered = re.findall(r'value="ClusterRole/([^"]*)"', owner.send("GET", f"/ui/access?namespace={namespace}").body)
    assert set(offered) == {"view", "edit", "admin"}

    assert [change(owner, "grant", namespace, "<b>é/..", "view").code for _ in range(2)] == [303, 303]
    assert holders(api, namespace, "view") == [["<b>é/.."]]
    assert "&lt;b&gt;é/.." in owner.send("GET", "/ui/access").body

    for where, name, role, said in [
        (namespace, "eve", "cluster-admin", "You cannot grant"),
        (namespace, "eve", "Role/missing", "You cannot grant"),
        ("default", "eve", "view", "You cannot grant"),
        ("", "eve", "view", "Choose a namespace"),
        (namespace, " ", "view", "Name a user or a group"),
    ]:
        assert said in change(owner, "grant", where, name, role).body
    assert holders(api, namespace, "cluster-admin") == []
    assert owner.send("GET", "/ui/access?namespace=default").code == 403
    assert owner.send("GET", "/ui/access/abilities?namespace=default&kind=User&name=eve").code == 403


def test_withdrawing_leaves_the_other_subjects_of_every_binding(api, owner, namespace):
    ann, bob, group = (
        {"kind": kind, "name": name} for kind, name in (("User", "ann"), ("User", "bob"), ("Group", "ann"))
    )
    for metadata, subjects in [
        ({"name": "a"}, [ann, bob, group, ann]),
        ({"name": "b"}, [ann]),
        ({"name": "c", "finalizers": ["example.com/held"]}, [ann]),
    ]:
        binding = {"metadata": metadata, "subjects": subjects, "roleRef": {"kind": "ClusterRole", "name": "edit"}}
        api.must("POST", f"{RBAC}/{namespace}/rolebindings", binding)

    assert [change(owner, "withdraw", namespace, "ann", "edit").code for _ in range(2)] == [303, 303]

    assert holders(api, namespace, "edit") == [["bob", "ann"], []]
    api.patch(f"{RBAC}/{namespace}/rolebindings/c", {"metadata": {"finalizers": None}})


def test_what_a_user_may_do_includes_their_groups_and_single_objects(api, admin, owner, namespace):
    rules = [
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "patch"]},
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "create"], "resourceNames": ["db"]},
        {"apiGroups": [""], "resources": ["pods/eviction"], "verbs": ["create"]},
    ]
    api.must("POST", f"{RBAC}/{namespace}/roles", {"metadata": {"name": "narrow"}, "rules": rules})
    admin.post("/ui/people", name=f"cat-{namespace}", groups=f"cats-{namespace}")
    change(owner, "grant", namespace, f"cats-{namespace}", "Role/narrow", "Group")

    def ask(visitor, kind, name):
        return text_of(visitor.send("GET", f"/ui/access/abilities?kind={kind}&name={name}-{namespace}"))

    assert f"narrow in {namespace}, through the group cats-{namespace}" in ask(admin, "User", "cat")
    for said in (ask(admin, "User", "cat"), ask(owner, "Group", "cats")):
        assert f"In {namespace} View and change ConfigMap.Run “eviction” on Pod.View only the Secret db." in said
    assert "narrow" not in ask(owner, "User", "cat")  # which would tell a namespace's admin who is in the group
    assert "Do anything" in text_of(admin.send("GET", "/ui/access/abilities"))
