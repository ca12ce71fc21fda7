"""The plugins that are off until they are named. tests/cases/optional_plugins holds what kube-apiserver answers."""

import subprocess
from pathlib import Path

import pytest

from controlplane.config import profiles
from tests.admission.extra import configured, with_plugins
from tests.controllers.objects import named, path
from tests.support.conformance import cases, replay
from tests.support.server import MANAGE, Server, environment
from tests.support.waiting import PATIENCE_SECONDS, eventually

FILES = sorted(Path(__file__).parents[1].glob("cases/optional_plugins/*.yaml"))
ENABLE_ALL = ("--enable-admission-plugins", ",".join(profiles.ADMISSION_PLUGIN_NAMES))
PRIORITY_CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"
RUNTIME_CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"
RESTORES = "/apis/controlplane.internal/v1/restores"
PODS = path("default", "pods")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), *ENABLE_ALL) as server:
        yield server


def pod(name, **spec):
    return {"metadata": {"name": name}, "spec": {"containers": [{"name": "app", "image": "app:1"}], **spec}}


def chain_of(api):
    lines = api.get("/readyz?verbose").raw.decode().splitlines()
    return [line.split()[0].removeprefix("[+]admission-") for line in lines if line.startswith("[+]admission-")]


def delete_namespace(api, namespace):
    api.must("DELETE", f"/api/v1/namespaces/{namespace}")
    eventually(lambda: api.get(f"/api/v1/namespaces/{namespace}").code == 404)


@pytest.mark.parametrize("case", [case for file in FILES for case in cases.load(file)], ids=lambda case: case.id)
def test_answers_match_kubernetes(server, case):
    replay.check(case, server.kubeconfig, PATIENCE_SECONDS)


def test_a_restored_pod_keeps_its_token_and_follows_its_classes_as_they_are_now(api, namespace):
    def define_classes(value):
        api.must("POST", PRIORITY_CLASSES, named(namespace) | {"value": value})
        api.must("POST", RUNTIME_CLASSES, named(namespace) | {"handler": "h", "overhead": {"podFixed": {"cpu": value}}})

    define_classes(1)
    api.must("POST", path(namespace, "serviceaccounts"), named("app"))
    body = pod("a", serviceAccountName="app", priorityClassName=namespace, runtimeClassName=namespace)
    before = api.must("POST", path(namespace, "pods"), body)["spec"]
    delete_namespace(api, namespace)
    for collection in (PRIORITY_CLASSES, RUNTIME_CLASSES):
        api.must("DELETE", f"{collection}/{namespace}")
    define_classes(2)

    api.must("POST", RESTORES, {"apiVersion": "v1", "resource": "namespaces", "name": namespace})

    after = api.must("GET", f"{path(namespace, 'pods')}/a")["spec"]
    assert after == before | {"priority": 2, "overhead": {"cpu": "2"}}


def test_an_ephemeral_container_is_refused_a_secret_that_the_account_does_not_list(api, namespace):
    metadata = {"name": "app", "annotations": {"kubernetes.io/enforce-mountable-secrets": "true"}}
    api.must("POST", path(namespace, "serviceaccounts"), {"metadata": metadata})
    api.must("POST", path(namespace, "pods"), pod("a", serviceAccountName="app"))
    added = {"name": "debug", "image": "debug:1", "envFrom": [{"secretRef": {"name": "other"}}]}

    reply = api.patch(f"{path(namespace, 'pods')}/a/ephemeralcontainers", {"spec": {"ephemeralContainers": [added]}})

    assert reply.code == 403  # kube-apiserver refuses it with a 500


def test_each_built_in_plugin_is_named_as_its_path_ends(server):
    assert chain_of(server.api) == list(profiles.ADMISSION_PLUGIN_NAMES)


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        pytest.param([], ["ServiceAccount", "Priority"], id="empty"),
        pytest.param(
            ["a.NamespaceLifecycle", "a.PodSecurity", "shop.Own", "a.ResourceQuota"],
            ["NamespaceLifecycle", "ServiceAccount", "PodSecurity", "Priority", "Own", "ResourceQuota"],
            id="among-others",
        ),
        pytest.param(["shop.Own", "shop.Priority"], ["ServiceAccount", "Own", "Priority"], id="already-listed"),
    ],
)
def test_an_enabled_plugin_joins_a_projects_list_in_kubernetes_order(listed, expected):
    paths = profiles.KUBERNETES.plugins_with(listed, ["Priority", "ServiceAccount"])

    assert list(map(profiles.plugin_name, paths)) == expected


@pytest.mark.slow
def test_objects_that_were_stored_without_the_plugins_can_still_be_changed_and_restored(start_server):
    server = start_server("--disable-admission-plugins", "ServiceAccount")
    assert not set(chain_of(server.api)) & set(profiles.KUBERNETES_DEFAULT_PLUGINS)
    for name, value in (("high", 9), ("low", 3)):
        server.api.must("POST", PRIORITY_CLASSES, named(name) | {"value": value, "globalDefault": True})
    server.api.must("POST", path("default", "serviceaccounts"), named("app"))
    server.api.must("POST", PODS, pod("a", priority=5, serviceAccountName="app", overhead={"cpu": "1"}))

    server.restart(*ENABLE_ALL, "--disable-admission-plugins", "")
    api = server.api

    api.must("PATCH", f"{PRIORITY_CLASSES}/high", {"description": "still the default"})
    assert api.must("PATCH", f"{PODS}/a", {"metadata": {"labels": {"a": "b"}}})["spec"]["priority"] == 5
    api.must("DELETE", f"{PODS}/a")
    api.must("POST", RESTORES, {"apiVersion": "v1", "resource": "pods", "namespace": "default", "name": "a"})
    assert api.must("GET", f"{PODS}/a")["spec"]["priority"] == 3


@pytest.mark.slow
def test_the_tolerated_seconds_can_be_set_in_a_project_with_its_own_list(start_server, tmp_path):
    flags = configured(tmp_path, {"DefaultTolerationSeconds": {"notReadySeconds": 10, "unreachableSeconds": 20}})
    api = start_server("--enable-admission-plugins", "DefaultTolerationSeconds", *flags, env=with_plugins("Keep")).api

    tolerations = api.must("POST", PODS, pod("a"))["spec"]["tolerations"]

    assert {each["key"]: each["tolerationSeconds"] for each in tolerations} == {
        "node.kubernetes.io/not-ready": 10,
        "node.kubernetes.io/unreachable": 20,
    }


@pytest.mark.slow
def test_the_minimal_profile_skips_enabled_plugins_for_kinds_that_it_lacks(start_server):
    chain = chain_of(start_server("--profile", "minimal", *ENABLE_ALL).api)

    assert "OwnerReferencesPermissionEnforcement" in chain
    assert "Priority" not in chain


@pytest.mark.slow
@pytest.mark.parametrize(
    ("enabled", "complaint"),
    [
        pytest.param("Nope", '"Nope"; the plugins are NamespaceLifecycle, LimitRanger, ServiceAccount', id="unknown"),
        pytest.param("Priority", "Priority is both enabled and disabled", id="also-disabled"),
    ],
)
def test_a_faulty_choice_stops_start_up_with_one_line(tmp_path, enabled, complaint):
    choice = ("--enable-admission-plugins", enabled, "--disable-admission-plugins", "Priority")
    command = [*MANAGE, "serve", "--data-dir", tmp_path / "data", "--port", "0", "--workers", "1", *choice]

    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)

    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    assert complaint in line
