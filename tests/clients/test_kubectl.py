"""The real kubectl, doing what its users do."""

import base64

from tests.support.server import ROOT
from tests.support.waiting import eventually

EXAMPLES = ROOT / "examples"


def table(text):
    return [line.split() for line in text.splitlines()]


def deployment(*containers):
    labels = {"app": "web"}
    pod = {"containers": [{"name": name, "image": f"{name}:1"} for name in containers]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}


def test_deleted_claim_stays_until_its_pod_is_gone(kubectl):
    assert kubectl("apply", "-f", EXAMPLES).splitlines() == [
        "poddisruptionbudget.policy/web created",
        "persistentvolumeclaim/data created",
        "pod/web created",
    ]

    kubectl("delete", "pvc", "data", "--wait=false")

    eventually(lambda: kubectl.get("pdb", "web")["status"]["expectedPods"] == 1)  # The controllers are at work.
    assert table(kubectl("get", "pvc"))[1][:2] == ["data", "Terminating"]
    assert kubectl.get("pvc", "data")["metadata"]["finalizers"] == ["kubernetes.io/pvc-protection"]

    kubectl("delete", "pod", "web")

    kubectl("wait", "--for=delete", "pvc/data", "--timeout=30s")
    assert kubectl.get("pvc")["items"] == []


def test_create_commands_which_send_protobuf(kubectl):
    kubectl("create", "configmap", "settings", "--from-literal=greeting=grüß dich")
    kubectl("create", "secret", "generic", "login", "--from-literal=password=hunter2")
    kubectl("create", "deployment", "web", "--image=nginx", "--replicas=0")
    kubectl("create", "service", "clusterip", "web", "--tcp=80:8080")
    kubectl("create", "pdb", "web", "--selector=app=web", "--max-unavailable=25%")

    assert kubectl.get("configmap", "settings")["data"] == {"greeting": "grüß dich"}
    assert base64.b64decode(kubectl.get("secret", "login")["data"]["password"]) == b"hunter2"
    assert kubectl.get("deployment", "web")["spec"]["replicas"] == 0
    assert kubectl.get("service", "web")["spec"]["ports"][0]["targetPort"] == 8080
    assert kubectl.get("pdb", "web")["spec"]["maxUnavailable"] == "25%"


def test_apply_removes_what_was_dropped_and_keeps_what_others_set(kubectl):
    kubectl("apply", "-f-", stdin=deployment("app", "proxy"))
    kubectl("scale", "deployment/web", "--replicas=3")

    assert kubectl("apply", "-f-", stdin=deployment("logs", "app")) == "deployment.apps/web configured\n"

    spec = kubectl.get("deployment", "web")["spec"]
    assert [container["name"] for container in spec["template"]["spec"]["containers"]] == ["logs", "app"]
    assert spec["replicas"] == 3
    assert kubectl("apply", "-f-", stdin=deployment("logs", "app")) == "deployment.apps/web unchanged\n"


def test_apply_names_a_misspelt_field(kubectl):
    misspelt = deployment("app")
    misspelt["spec"]["replica"] = 2

    result = kubectl.run("apply", "-f-", stdin=misspelt)

    assert result.returncode == 1
    assert "spec.replica" in result.stderr
    assert kubectl.get("deployments")["items"] == []


def test_get_prints_the_usual_columns(kubectl):
    kubectl("apply", "-f", EXAMPLES / "pod.yaml")

    header, row = table(kubectl("get", "pods"))
    wide_header, wide_row = table(kubectl("get", "pods", "-o", "wide"))

    assert header == ["NAME", "READY", "STATUS", "RESTARTS", "AGE"]
    assert row[:4] == ["web", "0/1", "Pending", "0"]
    assert wide_row[wide_header.index("NODE")] == "node-1"


def test_get_watch_prints_each_change(kubectl):
    kubectl("create", "configmap", "first")

    with kubectl.following("get", "configmaps", "--watch", "--output-watch-events") as output:
        assert output.readline().split() == ["EVENT", "NAME", "DATA", "AGE"]
        assert output.readline().split()[:3] == ["ADDED", "first", "0"]
        kubectl("patch", "configmap", "first", "--patch", '{"data": {"a": "b"}}')
        kubectl("delete", "configmap", "first")

        assert output.readline().split()[:3] == ["MODIFIED", "first", "1"]
        assert output.readline().split()[:3] == ["DELETED", "first", "1"]


def test_deleting_a_namespace_takes_its_contents(kubectl, api, namespace):
    kubectl("apply", "-f", EXAMPLES)

    kubectl("delete", "namespace", namespace, "--timeout=30s")

    assert api.get(f"/api/v1/namespaces/{namespace}").code == 404
    assert kubectl.get("pods,pvc,pdb,serviceaccounts")["items"] == []


def test_server_side_apply_takes_over_from_client_side_and_then_guards_what_others_own(kubectl):
    kubectl("apply", "-f-", stdin=deployment("app", "proxy"))
    kubectl("apply", "--server-side", "-f-", stdin=deployment("app", "proxy"))
    kubectl("apply", "--server-side", "-f-", stdin=deployment("app"))

    assert kubectl("get", "deployment/web", "-ojsonpath={.spec.template.spec.containers[*].name}") == "app"

    kubectl("set", "image", "deployment/web", "app=app:2")
    refusal = kubectl.run("apply", "--server-side", "-f-", stdin=deployment("app")).stderr
    assert "kubectl-set" in refusal
    assert '.containers[name="app"].image' in refusal

    kubectl("apply", "--server-side", "--force-conflicts", "-f-", stdin=deployment("app"))
    assert kubectl("get", "deployment/web", "-ojsonpath={.spec.template.spec.containers[0].image}") == "app:1"


def test_a_scale_prints_its_counts(kubectl):
    kubectl("create", "deployment", "web", "--image=app", "--replicas=3")

    heading, row = table(kubectl("get", "deployment/web", "--subresource=scale"))

    assert (heading, row[:3]) == (["NAME", "DESIRED", "AVAILABLE", "AGE"], ["web", "3", "0"])
