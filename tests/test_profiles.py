"""The profile `minimal`: what it serves, that the rest of the product works under it, and switching a store to it."""

import re
import subprocess
from urllib.parse import urlencode

import pytest

from tests.lifecycle.graphs import settle
from tests.support.server import MANAGE, Server, environment
from tests.support.waiting import eventually

MINIMAL = {"CONTROLPLANE_PROFILE": "minimal"}
SERVED = """
    configmaps events namespaces resourcequotas secrets serviceaccounts events.events.k8s.io leases.coordination.k8s.io
    customresourcedefinitions.apiextensions.k8s.io
    mutatingwebhookconfigurations.admissionregistration.k8s.io
    validatingwebhookconfigurations.admissionregistration.k8s.io
    validatingadmissionpolicies.admissionregistration.k8s.io
    validatingadmissionpolicybindings.admissionregistration.k8s.io
    selfsubjectreviews.authentication.k8s.io tokenreviews.authentication.k8s.io
    localsubjectaccessreviews.authorization.k8s.io selfsubjectaccessreviews.authorization.k8s.io
    selfsubjectrulesreviews.authorization.k8s.io subjectaccessreviews.authorization.k8s.io
    clusterrolebindings.rbac.authorization.k8s.io clusterroles.rbac.authorization.k8s.io
    rolebindings.rbac.authorization.k8s.io roles.rbac.authorization.k8s.io
"""
ANTS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "ants.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"plural": "ants", "kind": "Ant"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("minimal"), env=MINIMAL) as minimal:
        minimal.api.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", ANTS)
        settle(minimal.api)
        yield minimal


@pytest.fixture(autouse=True)
def _nothing_is_logged(server):
    yield
    settle(server.api)
    assert not re.search("WARNING|ERROR|Traceback", server.output), server.output


def command(server, *arguments):
    env = environment({"KUBECONFIG": str(server.kubeconfig)})
    done = subprocess.run([*MANAGE, *arguments], env=env, capture_output=True, text=True, timeout=60)
    return done.stdout + done.stderr


def refusal(data_dir, *flags):
    arguments = [*MANAGE, "serve", f"--data-dir={data_dir}", "--port=0", "--workers=1", *flags]
    done = subprocess.run(arguments, env=environment(), capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    return line


def ant_with_dependent(api, namespace, **metadata):
    ant = {"apiVersion": "example.com/v1", "kind": "Ant", "metadata": {"name": "queen"}}
    uid = api.must("POST", f"/apis/example.com/v1/namespaces/{namespace}/ants", ant)["metadata"]["uid"]
    owners = [{"apiVersion": "example.com/v1", "kind": "Ant", "name": "queen", "uid": uid}]
    nest = {"metadata": {"name": "nest", "ownerReferences": owners, **metadata}}
    api.must("POST", f"/api/v1/namespaces/{namespace}/configmaps", nest)


def test_discovery_and_openapi_have_only_its_kinds(kubectl, api):
    listed = {each for each in kubectl("api-resources", "-o", "name").split() if "controlplane.internal" not in each}

    assert listed == {*SERVED.split(), "ants.example.com"}
    assert api.get("/api/v1/pods").code == api.get("/apis/apps/v1").code == 404
    documents = api.must("GET", "/openapi/v3")["paths"]
    assert "apis/apps/v1" not in documents
    paths = {path for each in documents.values() for path in api.must("GET", each["serverRelativeURL"])["paths"]}
    for described in (paths, api.must("GET", "/openapi/v2")["paths"]):
        assert "/api/v1/configmaps" in described
        assert "/api/v1/pods" not in described
    assert "immutable" in kubectl("explain", "configmap")


def test_service_accounts_get_tokens_and_roles(kubectl, api):
    settle(api)
    kubectl("create", "rolebinding", "view", "--clusterrole=view", f"--serviceaccount={kubectl.namespace}:default")
    token = kubectl("create", "token", "default").strip()

    assert kubectl("auth", "can-i", "list", "configmaps", f"--token={token}").strip() == "yes"
    assert kubectl.run("auth", "can-i", "list", "secrets", f"--token={token}").stdout.strip() == "no"
    bound = kubectl.run("create", "token", "default", "--bound-object-kind=Pod", "--bound-object-name=web")
    assert bound.returncode == 1


def test_a_quota_counts_what_is_served_and_bears_what_is_not(kubectl, api, namespace):
    kubectl("create", "quota", "few", "--hard=count/ants.example.com=1,pods=1,services=1,requests.cpu=1")
    settle(api)
    ant_with_dependent(api, namespace)

    second = {"apiVersion": "example.com/v1", "kind": "Ant", "metadata": {"name": "second"}}
    assert "exceeded quota" in kubectl.run("create", "-f", "-", stdin=second).stderr


def test_deletion_is_previewed_explained_finished_and_undone(server, api, namespace):
    nest = f"/api/v1/namespaces/{namespace}/configmaps/nest"
    ant_with_dependent(api, namespace, finalizers=["example.com/hold"])

    assert "nest" in command(server, "preview", "ant/queen", "-n", namespace)
    api.must("DELETE", f"/apis/example.com/v1/namespaces/{namespace}/ants/queen")
    eventually(lambda: "deletionTimestamp" in api.must("GET", nest)["metadata"])
    api.must("POST", f"/api/v1/namespaces/{namespace}/secrets", {"metadata": {"name": "kept"}})
    assert "kept" in command(server, "preview", f"namespace/{namespace}")
    api.must("DELETE", f"/api/v1/namespaces/{namespace}")
    settle(api)
    assert "example.com/hold" in command(server, "why", f"namespace/{namespace}")
    api.must("PATCH", nest, {"metadata": {"finalizers": None}})
    eventually(lambda: api.get(f"/api/v1/namespaces/{namespace}").code == 404)

    restored = command(server, "restore", f"namespace/{namespace}")
    assert api.get(f"/api/v1/namespaces/{namespace}/secrets/kept").code == 200, restored


@pytest.fixture(scope="module")
def visit(server):
    """`visit(path)` gets a page of the web admin as the administrator."""
    cookies = {}

    def visit(path, form=None):
        headers = {"Authorization": None, "Accept": "text/html", "Origin": server.api.url}
        headers |= {"Cookie": "; ".join(cookies.values()), "Content-Type": "application/x-www-form-urlencoded"}
        reply = server.api.request("POST" if form else "GET", path, form and urlencode(form), headers)
        cookies.update(
            {each.partition("=")[0]: each.partition(";")[0] for each in reply.headers.get_all("Set-Cookie", ())}
        )
        return reply

    csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', visit("/ui/sign-in").body)[1]
    assert visit("/ui/sign-in", {"csrfmiddlewaretoken": csrf, "token": server.api.token}).code in (302, 303)
    return visit


def test_the_pages_of_the_web_admin_open(visit, api, namespace):
    ant_with_dependent(api, namespace)
    pages = ["", "deleted", "apply", "definitions", "definitions/ants.example.com", "people", "account"]
    for resource, name in (("configmaps", "nest"), ("ants.example.com", "queen"), ("namespaces", namespace)):
        one = f"objects/{resource}/{'-' if resource == 'namespaces' else namespace}/{name}/"
        pages += [f"kinds/{resource}/", f"kinds/{resource}/new"]
        pages += [one + tab for tab in ("", "yaml", "history", "edit", "delete")]

    assert {page: code for page in pages if (code := visit(f"/ui/{page}").code) != 200} == {}
    assert "/ui/budgets" not in visit("/ui/").body
    assert visit("/ui/budgets").code == visit("/ui/kinds/pods/").code == 404
    assert api.get("/docs/").code == 200


@pytest.mark.slow
def test_a_store_switches_only_once_it_holds_nothing_of_the_users_that_would_be_hidden(start_server):
    server = start_server()
    service, budget = "/api/v1/namespaces/default/services", "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
    uid = server.api.must("GET", f"{service}/kubernetes")["metadata"]["uid"]
    server.api.must("POST", service, {"metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}})
    server.api.must("POST", budget, {"metadata": {"name": "web"}, "spec": {"minAvailable": 1}})
    server.stop()

    assert "holds poddisruptionbudgets.policy, services, which" in refusal(server.data_dir, "--profile=minimal")

    server.start("--simulate-nodes=1")
    server.api.must("DELETE", f"{service}/web")
    server.api.must("DELETE", f"{budget}/web")
    settle(server.api)
    server.restart("--profile=minimal")
    settle(server.api)
    assert server.api.get(f"{service}/kubernetes").code == 404
    assert not re.search("WARNING|ERROR|Traceback", server.output), server.output
    server.restart()
    assert server.api.must("GET", f"{service}/kubernetes")["metadata"]["uid"] == uid


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--profile=tiny"], "--profile must be kubernetes or minimal, not 'tiny'"),
        (["--profile=minimal", "--simulate-nodes=1"], "the profile minimal serves no nodes or pods"),
    ],
)
def test_an_impossible_profile_is_refused(tmp_path, flags, says):
    assert says in refusal(tmp_path, *flags)
