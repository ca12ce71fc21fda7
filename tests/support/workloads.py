"""Small workloads, and a view of one namespace in which they run."""

from contextlib import contextmanager

from controlplane.testing import ControlPlane
from tests.support.api import Api

ANNOTATION = "controlplane/simulate"
CLAIMS = [
    {
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }
]
_GROUPS = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ControllerRevision"), "apps/v1"),
    "Job": "batch/v1",
    "EndpointSlice": "discovery.k8s.io/v1",
    "Lease": "coordination.k8s.io/v1",
}


def manifest(kind, name, **spec):
    return {"apiVersion": _GROUPS.get(kind, "v1"), "kind": kind, "metadata": {"name": name}, "spec": spec}


def workload(kind, name, simulate=None, restart="Never", **spec):
    container = {"name": "app", "image": "app:1", "ports": [{"name": "http", "containerPort": 8080}]}
    metadata = {"labels": {"app": name}, "annotations": {ANNOTATION: simulate} if simulate else {}}
    template = {"metadata": metadata, "spec": {"containers": [container]}}
    if kind == "Job":
        template["spec"]["restartPolicy"] = restart
    else:
        spec["selector"] = {"matchLabels": {"app": name}}
    return manifest(kind, name, template=template, **spec)


def conditions(obj):
    """The reason of each, by its type and status."""
    return {f"{each['type']}={each['status']}": each.get("reason") for each in obj["status"].get("conditions", ())}


def is_serving(pod):
    return "Ready=True" in conditions(pod) and "deletionTimestamp" not in pod["metadata"]


class Namespace:
    """Each write returns once the server's own controllers have settled."""

    def __init__(self, plane: ControlPlane):
        self.plane, self.client, self.name = plane, plane.client, plane.namespace

    def settle(self):
        self.plane.settle(timeout=120)

    def create(self, *objects):
        for each in objects:
            self.client.create(each)
        self.settle()

    def patch(self, kind, name, patch, **options):
        self.client.patch(_GROUPS.get(kind, "v1"), kind, name, patch, **options)
        self.settle()

    def revise(self, kind, name, version, simulate=None):
        """Change the pod template. Version None brings back the first."""
        annotations = {"version": version, ANNOTATION: simulate}
        self.patch(kind, name, {"spec": {"template": {"metadata": {"annotations": annotations}}}})

    def delete(self, kind, name, **options):
        self.client.delete(_GROUPS.get(kind, "v1"), kind, name, **options)
        self.settle()

    def get(self, kind, name):
        return self.client.get(_GROUPS.get(kind, "v1"), kind, name)

    def list(self, kind, **labels):
        return self.client.list(_GROUPS.get(kind, "v1"), kind, labels=labels)

    def names(self, kind, **labels):
        return [each["metadata"]["name"] for each in self.list(kind, **labels)]


@contextmanager
def states_of_pods(space):
    """Gives a list that afterwards holds each state that the pods went through: a dict of them by name."""
    states, path = [], f"/api/v1/namespaces/{space.name}/pods"
    with Api(space.plane.kubeconfig) as api:
        before = api.must("GET", path)
        pods = {pod["metadata"]["name"]: pod for pod in before["items"]}
        yield states
        space.client.create(manifest("Pod", "end", schedulerName="none", containers=[{"name": "a", "image": "a"}]))
        with api.watch(f"{path}?watch=1&resourceVersion={before['metadata']['resourceVersion']}") as events:
            while (name := (event := next(events))["object"]["metadata"]["name"]) != "end":
                pods[name] = event["object"]
                if event["type"] == "DELETED":
                    del pods[name]
                states.append(dict(pods))
        space.delete("Pod", "end")
