"""helm, kubectl and the stock controller manager on a server with `--simulate-workloads`."""

# ruff: noqa: F811 (the imported fixtures are arguments)
import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from controlplane.testing.handle import in_fresh_namespace
from tests.clients.test_stock_controllers import PATIENT
from tests.controllers.test_workloads import simulation, space  # noqa: F401 (fixtures)
from tests.support import stock
from tests.support.programs import Kubectl, require
from tests.support.waiting import eventually
from tests.support.workloads import (
    ANNOTATION,
    CLAIMS,
    Namespace,
    conditions,
    is_serving,
    manifest,
    states_of_pods,
    workload,
)

pytestmark = pytest.mark.slow

CHART = Path(__file__).parent / "workload_chart"
ROLLED = {"Deployment": "web", "StatefulSet": "db", "DaemonSet": "agent"}
COMPARED = (
    *ROLLED,
    "ReplicaSet",
    "ControllerRevision",
    "Job",
    "Pod",
    "PersistentVolumeClaim",
    "Endpoints",
    "EndpointSlice",
)
# Times, identities, prose, and what follows from the node that a pod happens to get.
UNCOMPARED = re.compile(
    r".*(Time|Timestamp|At|IPs?|-time)|uid|resourceVersion|managedFields|message|containerID|nodeName|ip|volumeName"
    r"|.*controller-uid|(pv|volume)\..*kubernetes.io/.*"
)


@pytest.fixture
def kubectl(space, tmp_path):
    return Kubectl(space.plane.kubeconfig, space.name, tmp_path)


def images(space):
    return [pod["spec"]["containers"][0]["image"] for pod in space.list("Pod") if is_serving(pod)]


def test_helm_waits_for_a_hook_an_upgrade_and_a_rollback(space, tmp_path):
    def helm(*arguments):
        command = [require("helm"), *arguments, "--wait", "--timeout=100s"]
        env = {"HOME": str(tmp_path), "KUBECONFIG": str(space.plane.kubeconfig)}
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=240)
        return result.returncode and result.stderr

    assert not helm("install", "shop", CHART)
    assert images(space) == ["app:1"] * 6
    assert not helm("upgrade", "shop", CHART, "--set=version=2")
    assert images(space) == ["app:2"] * 6
    assert "pre-upgrade hooks failed" in helm("upgrade", "shop", CHART, "--set=version=3,breakMigration=true")
    assert not helm("rollback", "shop", "1")
    assert images(space) == ["app:1"] * 6


@pytest.mark.parametrize("kind", ROLLED)
def test_kubectl_rolls_out_undoes_and_restarts(space, kubectl, kind):
    space.create(workload(kind, "app"))
    steps = [
        (("set", "image"), ["app=app:2"], "app:2"),
        (("rollout", "undo"), [], "app:1"),
        (("rollout", "restart"), [], "app:1"),
    ]

    for command, arguments, image in steps:
        before = {pod["metadata"]["uid"] for pod in space.list("Pod")}
        kubectl(*command, f"{kind}/app", *arguments)
        kubectl("rollout", "status", f"{kind}/app")
        assert set(images(space)) == {image}
        assert not before & {pod["metadata"]["uid"] for pod in space.list("Pod") if is_serving(pod)}

    assert re.findall(r"(?m)^\d+", kubectl("rollout", "history", f"{kind}/app")) == ["2", "3", "4"]


def test_a_drain_keeps_to_the_budget(space, kubectl):
    space.create(workload("Deployment", "web"))
    kubectl("scale", "deployment/web", "--replicas=4")
    kubectl("create", "poddisruptionbudget", "web", "--selector=app=web", "--min-available=3")
    space.settle()
    assert [pod["spec"]["nodeName"] for pod in space.list("Pod")].count("simulated-1") == 2

    try:
        with states_of_pods(space) as states:
            kubectl("drain", "simulated-1", "--pod-selector=app=web")
            space.settle()
    finally:
        kubectl("uncordon", "simulated-1")

    assert min(sum(map(is_serving, state.values())) for state in states) == 3
    assert [pod["spec"]["nodeName"] for pod in space.list("Pod") if is_serving(pod)] == ["simulated-2"] * 4


def play(space):
    """Make one of everything, and roll it."""
    retention = {"whenDeleted": "Delete"}
    rolled = [
        workload("Deployment", "web", replicas=2),
        workload(
            "StatefulSet",
            "db",
            replicas=2,
            serviceName="db",
            volumeClaimTemplates=CLAIMS,
            persistentVolumeClaimRetentionPolicy=retention,
        ),
        workload("DaemonSet", "agent"),
    ]
    for each in rolled:  # Go writes these characters in its own way, and revisions are compared by their bytes.
        each["spec"]["template"]["spec"]["containers"][0]["args"] = ["a && b > c <é"]
    ports = [{"port": 80, "targetPort": "http"}]
    space.create(
        *rolled,
        workload("Deployment", "unready", "unready"),
        workload("Job", "plain", completions=2),
        workload("Job", "indexed", completions=2, parallelism=2, completionMode="Indexed"),
        workload("Job", "doomed", "fail", backoffLimit=0),
        workload("Job", "looping", "fail", "OnFailure"),
        workload("Job", "running", "run"),
        workload("Job", "suspended", suspend=True),
        manifest("Service", "db", selector={"app": "db"}, clusterIP="None"),
        *(manifest("Service", name, selector={"app": name}, ports=ports) for name in ("web", "unready", "nobody")),
    )
    eventually(
        lambda: sum(is_serving(pod) for name in ROLLED.values() for pod in space.list("Pod", app=name)) == 6, 120
    )
    for kind, name in ROLLED.items():
        space.revise(kind, name, "2")


def comparable(space):
    def plain(value):
        if isinstance(value, dict):
            return {
                name: plain(each) for name, each in value.items() if not UNCOMPARED.fullmatch(name) and each is not None
            }
        return sorted(map(plain, value), key=json.dumps) if isinstance(value, list) else value

    def text_of(obj):
        metadata = obj["metadata"]
        if obj["kind"] in ("ReplicaSet", "EndpointSlice"):  # These count the steps of the rollout.
            del metadata["generation"]
            obj.get("status", {}).pop("observedGeneration", None)
        metadata.setdefault("annotations", {})
        text = json.dumps(obj, sort_keys=True).replace(space.name, "NAMESPACE")
        text = re.sub(r"10\.128\.[0-9.]+", "ADDRESS", text)
        for digest in digests:
            text = text.replace(digest, "HASH")
        return json.dumps(plain(json.loads(re.sub(r'-[b-df-hj-np-tv-z0-9]{5}"', '-RANDOM"', text))), indent=1)

    found = [obj | {"kind": kind} for kind in COMPARED for obj in space.list(kind)]
    digests = [
        each["metadata"]["name"].split("-")[-1]
        for each in found
        if each["kind"] in ("ReplicaSet", "ControllerRevision")
    ]
    return "\n".join(sorted(map(text_of, found))).splitlines()


def identities_once_looked_at(space, limit):
    """Of its pods and revisions, after whoever is in charge has reconciled each workload."""
    for kind, name in ROLLED.items():
        space.patch(kind, name, {"spec": {"revisionHistoryLimit": limit}})
    for kind, name in ROLLED.items():
        generation = space.get(kind, name)["metadata"]["generation"]
        eventually(lambda: space.get(kind, name)["status"]["observedGeneration"] == generation, 120)  # noqa: B023
    kinds = ("Pod", "ReplicaSet", "ControllerRevision")
    return {each["metadata"]["uid"]: each["metadata"]["name"] for kind in kinds for each in space.list(kind)}


def test_the_stock_controller_manager_makes_the_same_objects_and_no_takeover_rolls_a_pod(simulation, space, tmp_path):
    lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager"
    play(space)
    expected, ours = comparable(space), identities_once_looked_at(space, 9)
    (folder := tmp_path / "stock").mkdir()

    with in_fresh_namespace(simulation.kubeconfig, folder) as plane:
        other = Namespace(plane)
        try:
            with stock.running("kube-controller-manager", simulation.kubeconfig, folder, *PATIENT):
                eventually(lambda: simulation.api.get(lease).code == 200, 120)
                play(other)
                with suppress(AssertionError):  # The next line shows the difference.
                    eventually(lambda: comparable(other) == expected, 120, pause=0.5)
                assert comparable(other) == expected
                assert identities_once_looked_at(space, 8) == ours
                theirs = identities_once_looked_at(other, 9)
        finally:
            simulation.api.delete(lease)

        assert identities_once_looked_at(other, 8) == theirs
        [pod] = other.names("Pod", app="running")
        other.patch("Pod", pod, {"metadata": {"annotations": {ANNOTATION: None}}})
        assert "Complete=True" in conditions(other.get("Job", "running"))
