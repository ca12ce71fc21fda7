"""Random graphs of owners, finalizers, claims and pods, built on a real server."""

import random

PLURALS = {"ConfigMap": "configmaps", "PersistentVolumeClaim": "persistentvolumeclaims", "Pod": "pods"}
FINALIZER = "example.com/hold"  # nothing removes it
NODE = "nobody-runs-this"


def settle(api):
    """Wait for every controller, so use it on a server of the module's own."""
    report = api.must("POST", "/settle?wait=30s")
    assert report["state"] == "Settled", report


def collection_of(obj):
    return f"/api/v1/namespaces/{obj['metadata']['namespace']}/{PLURALS[obj['kind']]}"


def path_of(obj):
    return f"{collection_of(obj)}/{obj['metadata']['name']}"


def reference_to(owner, blocking=False):
    identity = {name: owner["metadata"][name] for name in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity, "blockOwnerDeletion": blocking}


def config_map(namespace, name, **metadata):
    return _object("ConfigMap", namespace, name, metadata) | {"data": {"name": name}}


def claim(namespace, name, **metadata):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return _object("PersistentVolumeClaim", namespace, name, metadata) | {"spec": spec}


def pod(namespace, name, claims=(), node="", grace=30, **metadata):
    spec = {
        "containers": [{"name": "main", "image": "app"}],
        "volumes": [{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in claims],
        "nodeName": node,
        "terminationGracePeriodSeconds": grace,
    }
    return _object("Pod", namespace, name, metadata) | {"spec": spec}


def _object(kind, namespace, name, metadata):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"namespace": namespace, "name": name, **metadata}}


def build(api, namespace, seed):
    """The objects as they are stored. Names are unique across kinds, and the first owns most of the others."""
    chance = random.Random(seed)
    settle(api)  # pods need the namespace's service account
    kinds = ["ConfigMap", *chance.choices(list(PLURALS), weights=(3, 1, 2), k=chance.randint(4, 9))]
    names = [f"o{number}" for number in range(len(kinds))]
    claims = [name for name, kind in zip(names, kinds, strict=True) if kind == "PersistentVolumeClaim"]
    objects = []
    for name, kind in zip(names, kinds, strict=True):
        owners = chance.sample(objects, min(len(objects), chance.choice((0, 1, 1, 1, 1, 1, 2, 2))))
        metadata = {
            "ownerReferences": [reference_to(owner, chance.random() < 0.6) for owner in owners],
            "finalizers": [FINALIZER] if chance.random() < 0.12 else [],
        }
        if kind == "Pod":
            mounted = [each for each in claims if chance.random() < 0.6]
            node, grace = chance.choice((("", 30), (NODE, 0), (NODE, 30)))
            obj = pod(namespace, name, mounted, node, grace, **metadata)
        else:
            obj = (config_map if kind == "ConfigMap" else claim)(namespace, name, **metadata)
        objects.append(api.must("POST", collection_of(obj), obj))

    for position, obj in enumerate(objects):  # a reference to itself or to a later object may close a cycle
        if chance.random() < 0.2:
            backwards = reference_to(chance.choice(objects[position:]), chance.random() < 0.6)
            references = [*obj["metadata"].get("ownerReferences", ()), backwards]
            objects[position] = api.must("PATCH", path_of(obj), {"metadata": {"ownerReferences": references}})
    return objects
