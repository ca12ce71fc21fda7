"""The stock controller manager and scheduler, with all that they run by default, over simulated nodes."""

import pytest

from tests.support import stock
from tests.support.programs import Kubectl, require
from tests.support.server import Server
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

# Losing the lease ends the program, and a busy machine can be slow to renew it.
PATIENT = ("--leader-elect-lease-duration=10m", "--leader-elect-renew-deadline=5m")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require("kubectl")
    folder = tmp_path_factory.mktemp("stock")
    with Server(folder, "--simulate-nodes", "2") as server:
        eventually(lambda: len(server.api.must("GET", "/api/v1/nodes")["items"]) == 2)
        grant = ("--clusterrole=cluster-admin", "--group=system:serviceaccounts:kube-system")
        Kubectl(server.kubeconfig, "default", folder)("create", "clusterrolebinding", "stock-controllers", *grant)
        flags = ("--use-service-account-credentials", *PATIENT)
        with stock.running("kube-controller-manager", server.kubeconfig, folder, *flags):
            yield server


@pytest.fixture
def kubectl(cluster, tmp_path):
    return Kubectl(cluster.kubeconfig, cluster.api.create_namespace(), tmp_path)


def workload(kind, name, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": name, "image": "app:1"}]}}
    spec |= {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def items(cluster, kubectl, resource, group="api/v1"):
    return cluster.api.must("GET", f"/{group}/namespaces/{kubectl.namespace}/{resource}")["items"]


def test_a_drain_keeps_to_the_budget_while_replacements_start(cluster, kubectl):
    kubectl("create", "-f-", stdin=workload("Deployment", "web", replicas=4))
    kubectl("create", "poddisruptionbudget", "web", "--selector=app=web", "--min-available=3")
    kubectl("wait", "pdb/web", "--for=jsonpath={.status.currentHealthy}=4", "--timeout=50s")
    pods = f"/api/v1/namespaces/{kubectl.namespace}/pods"
    before = cluster.api.must("GET", pods)
    serving = {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in before["items"]}
    assert sorted(serving.values()) == ["simulated-1"] * 2 + ["simulated-2"] * 2

    try:
        output = kubectl("drain", "simulated-1", "--ignore-daemonsets", "--pod-selector=app=web")
        with cluster.api.watch(f"{pods}?watch=1&resourceVersion={before['metadata']['resourceVersion']}") as events:
            while list(serving.values()) != ["simulated-2"] * 4:
                pod = next(events)["object"]
                serving.pop(pod["metadata"]["name"], None)
                if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]:
                    serving[pod["metadata"]["name"]] = pod["spec"]["nodeName"]
                assert len(serving) >= 3
    finally:
        kubectl("uncordon", "simulated-1")

    assert "node/simulated-1 drained" in output


def test_the_controller_manager_runs_workloads(cluster, kubectl):
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = [{"metadata": {"name": "data"}, "spec": storage}]
    kubectl("create", "-f-", stdin=workload("StatefulSet", "db", replicas=2, volumeClaimTemplates=claims))
    kubectl("create", "-f-", stdin=workload("DaemonSet", "agent"))
    kubectl("create", "service", "clusterip", "db", "--tcp=5432")
    kubectl("create", "job", "once", "--image=app:1")

    def endpoints():
        slices = items(cluster, kubectl, "endpointslices", "apis/discovery.k8s.io/v1")
        return [endpoint for each in slices for endpoint in each.get("endpoints") or ()]

    eventually(lambda: sum(endpoint["conditions"]["ready"] for endpoint in endpoints()) == 2, 60)
    assert [claim["status"]["phase"] for claim in items(cluster, kubectl, "persistentvolumeclaims")] == ["Bound"] * 2
    kubectl("wait", "daemonset/agent", "--for=jsonpath={.status.numberReady}=2")
    kubectl("wait", "job/once", "--for=jsonpath={.status.ready}=1")
    (pod,) = kubectl("get", "pods", "--selector=job-name=once", "--output=name").split()
    kubectl("patch", pod, "--subresource=status", '--patch={"status": {"phase": "Succeeded"}}')
    kubectl("wait", "job/once", "--for=condition=Complete")


def test_the_scheduler_preempts_for_a_pod_of_higher_priority(cluster, kubectl, tmp_path):
    def create(name, priority):
        container = {"name": "app", "image": "app:1", "resources": {"requests": {"cpu": "20"}}}
        spec = {"containers": [container], "priorityClassName": name, "nodeSelector": {"kubernetes.io/hostname": node}}
        kubectl("create", "priorityclass", name, f"--value={priority}")
        kubectl("create", "-f-", stdin={"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
        kubectl("wait", f"pod/{name}", "--for=condition=Ready")

    node, lease = "simulated-2", "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler"
    try:
        with stock.running("kube-scheduler", cluster.kubeconfig, tmp_path, *PATIENT):
            eventually(lambda: cluster.api.get(lease).code == 200, 60)
            create("lesser", 1)
            create("greater", 2)
            eventually(lambda: {"Scheduled", "Preempted"} <= {e["reason"] for e in items(cluster, kubectl, "events")})
    finally:
        cluster.api.delete(lease)

    assert [pod["metadata"]["name"] for pod in items(cluster, kubectl, "pods")] == ["greater"]
