"""What the recorded cases in plugin_rules.yaml cannot show: settings, audit, warnings' text and our own features."""

import json

import pytest

from tests.admission.extra import configured
from tests.controllers.objects import named, path, pod
from tests.support.server import Server
from tests.support.waiting import eventually

NAMESPACES = "/api/v1/namespaces"
PREFIX = "pod-security.kubernetes.io/"
OURS = "/apis/controlplane.internal/v1"


def label(api, namespace, **levels):
    labels = {PREFIX + mode: level for mode, level in levels.items()}
    return api.patch(f"{NAMESPACES}/{namespace}", {"metadata": {"labels": labels}})


def pod_with(name="x", **spec):
    body = pod(name, node="")
    return body | {"spec": body["spec"] | spec}


def try_pod(api, namespace, headers=None, **spec):
    return api.post(path(namespace, "pods") + "?dryRun=All", pod_with(**spec), headers)


@pytest.mark.parametrize(
    ("context", "control"),
    [
        pytest.param({"privileged": True}, "privileged (", id="privileged"),
        pytest.param({"windowsOptions": {"hostProcess": True}}, "hostProcess (", id="host-process"),
    ],
)
def test_baseline_refuses_privileged_containers(api, namespace, context, control):
    label(api, namespace, enforce="baseline")

    containers = [{"name": "c", "image": "i", "securityContext": context}]
    reply = try_pod(api, namespace, hostNetwork=True, containers=containers)

    assert reply.code == 403
    assert control in reply.body["message"]


def test_a_warning_names_the_controls_and_the_pod_is_admitted(api, namespace):
    label(api, namespace, warn="baseline")

    reply = try_pod(api, namespace, hostPID=True)

    assert reply.code == 201
    assert r"would violate PodSecurity \"baseline:latest\": host namespaces (hostPID" in reply.headers["Warning"]


def test_a_job_is_warned_of(api, namespace):
    label(api, namespace, enforce="baseline")
    job = named("x") | {"spec": {"template": pod_with(hostPID=True, restartPolicy="Never")}}

    reply = api.post(f"/apis/batch/v1/namespaces/{namespace}/jobs?dryRun=All", job)

    assert reply.code == 201
    assert "host namespaces" in reply.headers["Warning"]


def test_existing_pods_are_grouped_by_the_controls_that_they_break(api, namespace):
    for body in (pod_with("a", hostPID=True), pod_with("b", hostIPC=True), pod_with("c")):
        api.must("POST", path(namespace, "pods"), body)

    heading, group = label(api, namespace, enforce="baseline").headers.get_all("Warning")

    assert "violate the new PodSecurity enforce level" in heading
    assert group == '299 - "a (and 1 other pod): host namespaces"'


def test_an_atomic_apply_is_held_to_the_label_that_it_sets(api, namespace):
    objects = [
        {"apiVersion": "v1", "kind": "Namespace"} | named(namespace, labels={f"{PREFIX}enforce": "restricted"}),
        {"apiVersion": "v1", "kind": "Pod"} | pod_with(),
    ]

    reply = api.post(f"{OURS}/applies", {"objects": objects, "namespace": namespace, "fieldManager": "test"})

    assert reply.code == 403
    assert "violates PodSecurity" in reply.body["message"]


def test_a_restored_pod_is_held_to_the_present_standard(api, namespace):
    api.must("POST", path(namespace, "pods"), pod_with())
    label(api, namespace, enforce="restricted")
    api.must("DELETE", path(namespace, "pods", "x"))
    asked = {"apiVersion": "v1", "resource": "pods", "namespace": namespace, "name": "x"}
    assert api.post(f"{OURS}/restores", asked).code == 403

    label(api, namespace, enforce="baseline")

    assert api.post(f"{OURS}/restores", asked).code == 200


@pytest.mark.slow
def test_defaults_exemptions_and_audit_annotations(start_server, tmp_path):
    settings = {
        "defaults": {"enforce": "baseline", "audit": "restricted", "audit-version": "v1.30"},
        "exemptions": {"namespaces": ["kube-system"], "usernames": ["ann"], "runtimeClasses": ["kata"]},
    }
    log = tmp_path / "audit.log"
    api = start_server(*configured(tmp_path, {"PodSecurity": settings}), "--audit-log", str(log)).api
    ann = {"Impersonate-User": "ann", "Impersonate-Group": "system:masters"}

    assert try_pod(api, "default", hostPID=True).code == 403
    assert try_pod(api, "kube-system", hostPID=True).code == 201
    assert try_pod(api, "default", ann, hostPID=True).code == 201
    assert try_pod(api, "default", hostPID=True, runtimeClassName="kata").code == 201
    assert "is exempt" in label(api, "kube-system", enforce="restricted").headers["Warning"]
    label(api, "default", enforce="privileged")
    assert try_pod(api, "default", hostPID=True).code == 201

    eventually(lambda: f'"{PREFIX}enforce-policy":"privileged:latest"' in log.read_text())
    noted = [json.loads(line)["annotations"] for line in log.read_text().splitlines() if "/pods?" in line]
    assert {each.get(f"{PREFIX}exempt") for each in noted} == {None, "namespace", "user", "runtimeClass"}
    assert noted[-1][f"{PREFIX}audit-violations"].startswith('would violate PodSecurity "restricted:v1.30"')


@pytest.mark.slow
def test_a_namespace_stored_with_a_bad_label_is_restricted_and_can_be_changed(tmp_path):
    with Server(tmp_path, "--workers", "1", "--disable-admission-plugins", "PodSecurity") as server:
        server.api.must("POST", NAMESPACES, named("old", labels={f"{PREFIX}enforce": "strict"}))
        server.api.must("POST", path("old", "pods"), pod_with("kept"))

    with Server(tmp_path, "--workers", "1") as server:
        api = server.api
        assert try_pod(api, "old").code == 403
        assert label(api, "old", warn="baseline").code == 200
        api.must("DELETE", f"{NAMESPACES}/old")
        eventually(lambda: api.get(f"{NAMESPACES}/old").code == 404)
