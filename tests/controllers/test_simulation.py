"""`serve --simulate-nodes`, with no other program running."""

import subprocess

import pytest

from tests.support.server import MANAGE, Server, environment
from tests.support.waiting import eventually

NODES, VOLUMES = "/api/v1/nodes", "/api/v1/persistentvolumes"
ON_FIRST = {"nodeSelector": {"kubernetes.io/hostname": "simulated-1"}}


class Pods:
    def __init__(self, api):
        self.api = api
        self.path = f"/api/v1/namespaces/{api.create_namespace()}/pods"

    def create(self, name, **spec):
        spec = {"containers": [{"name": "app", "image": "app:1"}], **spec}
        self.api.must("POST", self.path, {"metadata": {"name": name}, "spec": spec})

    def get(self, name):
        return self.api.must("GET", f"{self.path}/{name}")

    def condition(self, name, kind):
        return next((each for each in self.get(name)["status"].get("conditions", ()) if each["type"] == kind), {})

    def ready(self, name):
        eventually(lambda: self.condition(name, "Ready").get("status") == "True")
        return self.get(name)

    def refusal(self, name):
        return eventually(lambda: self.condition(name, "PodScheduled").get("message"))

    def delete(self, name):
        self.api.must("DELETE", f"{self.path}/{name}")
        eventually(lambda: self.api.get(f"{self.path}/{name}").code == 404)


def await_nodes(api, *names):
    eventually(lambda: tuple(node["metadata"]["name"] for node in api.must("GET", NODES)["items"]) == names)


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("simulation"), "--simulate-nodes", "2") as server:
        await_nodes(server.api, "simulated-1", "simulated-2")
        yield server


@pytest.fixture
def pods(simulation):
    pods = Pods(simulation.api)
    yield pods
    pods.api.must("DELETE", f"{pods.path}?gracePeriodSeconds=0")


def test_pods_are_spread_run_and_stop(pods):
    for name in "abcd":
        pods.create(name, initContainers=[{"name": "first", "image": "first:1"}])

    running = [pods.ready(name) for name in "abcd"]

    assert sorted(pod["spec"]["nodeName"] for pod in running) == ["simulated-1"] * 2 + ["simulated-2"] * 2
    assert len({pod["status"]["podIP"] for pod in running}) == 4
    status = running[0]["status"]
    assert status["phase"] == "Running"
    assert list(status["containerStatuses"][0]["state"]) == ["running"]
    assert status["initContainerStatuses"][0]["state"]["terminated"]["exitCode"] == 0
    pods.delete("a")


@pytest.mark.parametrize(
    ("obstacle", "key", "reason"),
    [
        ({"unschedulable": True}, "node.kubernetes.io/unschedulable", "1 cordoned"),
        ({"taints": [{"key": "gpu", "effect": "NoSchedule"}]}, "gpu", "1 with the untolerated taint gpu"),
    ],
)
def test_a_pod_says_why_it_waits_and_starts_when_the_node_changes(pods, obstacle, key, reason):
    pods.api.must("PATCH", f"{NODES}/simulated-1", {"spec": obstacle})
    try:
        pods.create("tolerant", tolerations=[{"key": key, "operator": "Exists"}], **ON_FIRST)
        pods.create("waiting", **ON_FIRST)
        pods.ready("tolerant")
        assert reason in pods.refusal("waiting")
    finally:
        pods.api.must("PATCH", f"{NODES}/simulated-1", {"spec": dict.fromkeys(obstacle)})

    assert pods.ready("waiting")["spec"]["nodeName"] == "simulated-1"


def test_a_pod_waits_for_room(pods):
    large = [{"name": "app", "image": "app:1", "resources": {"requests": {"cpu": "20"}}}]
    pods.create("a", containers=large, **ON_FIRST)
    pods.ready("a")
    pods.create("b", containers=large, **ON_FIRST)

    assert "no room for more cpu" in pods.refusal("b")
    pods.delete("a")
    pods.ready("b")


def test_a_pod_gets_the_priority_of_its_class_which_must_exist(pods):
    pods.api.must("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": "high"}, "value": 7})
    pods.create("a", priorityClassName="high")
    spec = {"containers": [{"name": "app", "image": "app:1"}], "priorityClassName": "missing"}

    assert pods.get("a")["spec"]["priority"] == 7
    assert pods.api.post(pods.path, {"metadata": {"name": "b"}, "spec": spec}).code == 403


def test_gated_pods_and_those_of_other_nodes_and_schedulers_are_left_alone(pods):
    pods.create("gated", schedulingGates=[{"name": "example.com/wait"}])
    pods.create("other-node", nodeName="real")
    pods.create("other-scheduler", schedulerName="mine")
    before = [pods.get(name) for name in ("gated", "other-node", "other-scheduler")]

    pods.create("plain")
    pods.ready("plain")

    assert [pods.get(pod["metadata"]["name"]) for pod in before] == before
    pods.api.must("PATCH", f"{pods.path}/gated", {"spec": {"schedulingGates": None}})
    pods.ready("gated")


@pytest.mark.parametrize("policy", ["Delete", "Retain"])
def test_a_claim_gets_a_volume_that_is_reclaimed_after_it(pods, policy):
    api, claims, name = pods.api, pods.path.replace("/pods", "/persistentvolumeclaims"), policy.lower()
    storage_class = {"metadata": {"name": name}, "provisioner": "example.com/disk", "reclaimPolicy": policy}
    api.must("POST", "/apis/storage.k8s.io/v1/storageclasses", storage_class)
    pods.create("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    assert pods.refusal("db") == 'The claim "data" does not exist.'

    spec = {"storageClassName": name, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    api.must("POST", claims, {"metadata": {"name": "data"}, "spec": spec})
    pods.ready("db")

    claim = api.must("GET", f"{claims}/data")
    volume = f"{VOLUMES}/{claim['spec']['volumeName']}"
    assert claim["status"]["phase"] == api.must("GET", volume)["status"]["phase"] == "Bound"
    pods.delete("db")
    api.must("DELETE", f"{claims}/data")
    if policy == "Delete":
        eventually(lambda: api.get(volume).code == 404)
    else:
        eventually(lambda: api.must("GET", volume)["status"]["phase"] == "Released")


@pytest.mark.slow
def test_a_restart_with_no_nodes_removes_the_simulated_ones_and_their_pods(start_server):
    server = start_server("--simulate-nodes", "1")
    server.api.must("POST", NODES, {"metadata": {"name": "simulated-7"}})
    pods = Pods(server.api)
    pods.create("a")
    pods.ready("a")

    server.restart("--simulate-nodes", "0")

    await_nodes(server.api, "simulated-7")
    assert server.api.must("GET", pods.path)["items"] == []


def test_a_bad_number_of_nodes_stops_start_up(tmp_path):
    command = [*MANAGE, "serve", f"--data-dir={tmp_path}", "--port=0", "--simulate-nodes=-1"]

    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)

    assert result.returncode != 0
    assert "--simulate-nodes must be a whole number from 0 to 100, not '-1'" in result.stderr
