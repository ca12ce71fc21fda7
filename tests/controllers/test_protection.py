import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.controllers.objects import claim, names, path, pod, volume, wait_until_gone
from tests.support.api import Api
from tests.support.waiting import eventually
from tests.typed.stores import settle

PROTECTION = "kubernetes.io/pvc-protection"
VOLUMES = "/api/v1/persistentvolumes"


def test_with_the_gate_off_the_finalizer_is_only_removed(start_server):
    api = start_server("--feature-gates", "PVCProtection=false").api
    claims = path("default", "persistentvolumeclaims")
    api.must("POST", claims, claim("plain"))
    api.must("POST", VOLUMES, volume("plain"))
    api.must("POST", claims, claim("older", finalizers=[PROTECTION]))
    api.must("POST", VOLUMES, volume("older", finalizers=["kubernetes.io/pv-protection"]))

    for collection in (claims, VOLUMES):
        api.must("DELETE", f"{collection}/older")
        wait_until_gone(api, f"{collection}/older")
        assert "finalizers" not in api.must("GET", f"{collection}/plain")["metadata"]


@pytest.mark.slow
def test_a_claim_made_while_the_gate_was_off_is_protected_once_it_is_on(start_server):
    server = start_server("--feature-gates", "PVCProtection=false")
    claims = path("default", "persistentvolumeclaims")
    server.api.must("POST", claims, claim("data"))

    server.restart("--feature-gates", "PVCProtection=true")

    assert eventually(lambda: server.api.must("GET", f"{claims}/data")["metadata"].get("finalizers")) == [PROTECTION]


def test_a_pod_holds_its_claims_from_the_moment_it_is_bound(api, namespace):
    claims, pods = path(namespace, "persistentvolumeclaims"), path(namespace, "pods")
    for name in ("a", "b", "unused"):
        api.must("POST", claims, claim(name))
    api.must("POST", pods, pod("p", mounts=["a", "b"], node=""))
    api.must("POST", f"{pods}/p/binding", {"metadata": {"name": "p"}, "target": {"kind": "Node", "name": "n1"}})

    api.must("DELETE", claims)
    wait_until_gone(api, f"{claims}/unused")
    assert names(api, claims) == ["a", "b"]

    api.must("DELETE", f"{pods}/p")
    eventually(lambda: not names(api, claims))


def test_a_claim_is_never_released_after_a_pod_that_uses_it_is_committed(server, api, namespace):
    claims, pods = path(namespace, "persistentvolumeclaims"), path(namespace, "pods")
    used_since, released_at = {}, {}
    since = api.must("GET", claims)["metadata"]["resourceVersion"]

    with Api(server.kubeconfig) as other, ThreadPoolExecutor(1) as pool:
        for n in range(40):
            name = f"c{n}"
            api.must("POST", claims, claim(name))
            deletion = pool.submit(other.must, "DELETE", f"{claims}/{name}")
            time.sleep(n % 10 / 1000)
            used_since[name] = int(api.must("POST", pods, pod(name, mounts=[name]))["metadata"]["resourceVersion"])
            deletion.result()
    pods_stayed_until = int(api.must("GET", pods)["metadata"]["resourceVersion"])
    api.must("DELETE", pods)

    with api.watch(f"{claims}?watch=true&resourceVersion={since}") as events:
        while len(released_at) < len(used_since):
            if (event := next(events))["type"] == "DELETED":
                metadata = event["object"]["metadata"]
                released_at[metadata["name"]] = int(metadata["resourceVersion"])
    assert [name for name, at in released_at.items() if used_since[name] < at <= pods_stayed_until] == []


def test_a_held_claim_stays_held_across_a_kill_and_a_free_one_goes(start_server):
    server = start_server()
    claims, pods = path("default", "persistentvolumeclaims"), path("default", "pods")
    for name in ("held", "freed"):
        server.api.must("POST", claims, claim(name))
        server.api.must("POST", pods, pod(name, mounts=[name]))
    server.api.must("DELETE", claims)
    server.api.must("DELETE", f"{pods}/freed")

    server.kill()
    server.start()

    wait_until_gone(server.api, f"{claims}/freed")
    assert names(server.api, claims) == ["held"]


def test_an_attributes_class_stays_while_a_volume_names_it(api, namespace):
    classes = "/apis/storage.k8s.io/v1/volumeattributesclasses"
    api.must("POST", classes, {"metadata": {"name": namespace}, "driverName": "d", "parameters": {"a": "b"}})
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "volumeAttributesClassName": namespace}
    spec["csi"] = {"driver": "d", "volumeHandle": "h"}
    api.must("POST", VOLUMES, {"metadata": {"name": namespace}, "spec": spec})

    api.must("DELETE", f"{classes}/{namespace}")
    settle(api)
    assert api.get(f"{classes}/{namespace}").code == 200

    api.must("DELETE", f"{VOLUMES}/{namespace}")
    eventually(lambda: api.get(f"{classes}/{namespace}").code == 404)
