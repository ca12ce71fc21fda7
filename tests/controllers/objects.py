"""Bodies and paths for the tests of admission and the controllers."""

from tests.support.waiting import eventually

HOLD = "example.com/hold"
RELEASE = {"metadata": {"finalizers": None}}
CONTAINERS = [{"name": "c", "image": "i"}]


def path(namespace, resource, name="", group=""):
    root = f"/apis/{group}/v1" if group else "/api/v1"
    return f"{root}/namespaces/{namespace}/{resource}/{name}".removesuffix("/")


def named(name, **metadata):
    return {"metadata": {"name": name, **metadata}}


def claim(name, **metadata):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return named(name, **metadata) | {"spec": spec}


def volume(name, **metadata):
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}
    return named(name, **metadata) | {"spec": spec}


def pod(name, mounts=(), node="n1", **metadata):
    volumes = [{"name": f"v{n}", "persistentVolumeClaim": {"claimName": each}} for n, each in enumerate(mounts)]
    spec = {"nodeName": node, "terminationGracePeriodSeconds": 0, "containers": CONTAINERS, "volumes": volumes}
    return named(name, **metadata) | {"spec": spec}


def reference(owner, **more):
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity, **more}


def names(api, collection):
    return [item["metadata"]["name"] for item in api.must("GET", collection)["items"]]


def wait_until_gone(api, location):
    eventually(lambda: api.get(location).code == 404)


def wait_until_terminating(api, location):
    eventually(lambda: "deletionTimestamp" in api.must("GET", location)["metadata"])
