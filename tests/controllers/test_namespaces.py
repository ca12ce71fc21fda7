import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.admission.extra import with_plugins
from tests.controllers.objects import (
    HOLD,
    RELEASE,
    claim,
    named,
    names,
    path,
    pod,
    wait_until_gone,
    wait_until_terminating,
)
from tests.support.api import Api
from tests.support.waiting import eventually

NAMESPACES = "/api/v1/namespaces"


def condition(api, namespace, kind):
    conditions = api.must("GET", f"{NAMESPACES}/{namespace}")["status"].get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {"status": "Unknown", "message": ""})


def force_out(api, namespace):
    api.must("DELETE", f"{NAMESPACES}/{namespace}")
    api.must("PUT", f"{NAMESPACES}/{namespace}/finalize", named(namespace) | {"spec": {}})
    assert api.get(f"{NAMESPACES}/{namespace}").code == 404


def test_no_create_that_races_a_delete_outlives_the_namespace(server, api, namespace):
    maps = path(namespace, "configmaps")

    def write_until_refused():
        with Api(server.kubeconfig) as writer:
            codes = (writer.post(maps, {"metadata": {"generateName": "c"}}).code for _ in itertools.count())
            return next(code for code in codes if code != 201)

    with ThreadPoolExecutor(4) as pool:
        refusals = [pool.submit(write_until_refused) for _ in range(4)]
        eventually(lambda: len(names(api, maps)) > 20)
        api.must("DELETE", f"{NAMESPACES}/{namespace}")

    assert {refusal.result() for refusal in refusals} <= {403, 404}
    wait_until_gone(api, f"{NAMESPACES}/{namespace}")
    assert names(api, maps) == []


def test_the_conditions_say_what_remains_and_follow_it(api, namespace):
    for resource, name in (("configmaps", "a"), ("configmaps", "b"), ("secrets", "a")):
        api.must("POST", path(namespace, resource), named(name, finalizers=[HOLD]))

    api.must("DELETE", f"{NAMESPACES}/{namespace}")
    eventually(
        lambda: "configmaps (2), secrets (1)" in condition(api, namespace, "NamespaceContentRemaining")["message"]
    )
    assert f"{HOLD} (3)" in condition(api, namespace, "NamespaceFinalizersRemaining")["message"]

    api.must("PATCH", path(namespace, "configmaps", "a"), RELEASE)
    eventually(lambda: f"{HOLD} (2)" in condition(api, namespace, "NamespaceFinalizersRemaining")["message"])


def test_a_refused_delete_is_reported_and_tried_again(start_server):
    api = start_server(env=with_plugins("Keep")).api
    namespace = api.create_namespace()
    maps = path(namespace, "configmaps")
    api.must("POST", maps, named("kept", labels={"keep": ""}))
    api.must("POST", maps, named("plain"))

    api.must("DELETE", f"{NAMESPACES}/{namespace}")
    eventually(lambda: "it is kept" in condition(api, namespace, "NamespaceDeletionContentFailure")["message"])
    assert names(api, maps) == ["kept"]

    api.must("PATCH", f"{maps}/kept", {"metadata": {"labels": None}})
    wait_until_gone(api, f"{NAMESPACES}/{namespace}")


def test_a_namespace_that_is_forced_out_leaves_nothing_behind(api, namespace):
    slow = pod("p", mounts=["data"], finalizers=[HOLD])
    slow["spec"]["terminationGracePeriodSeconds"] = 3600
    contents = {"pods": slow, "persistentvolumeclaims": claim("data"), "configmaps": named("a", finalizers=[HOLD])}
    for resource, body in contents.items():
        api.must("POST", path(namespace, resource), body)

    force_out(api, namespace)

    eventually(lambda: not any(names(api, path(namespace, resource)) for resource in contents))
    eventually(lambda: api.post(NAMESPACES, named(namespace)).code == 201)


@pytest.mark.slow
def test_what_a_forced_out_namespace_left_keeps_its_name_taken_and_is_found_after_a_kill(start_server):
    server = start_server(env=with_plugins("Keep"))
    namespace = server.api.create_namespace()
    maps = path(namespace, "configmaps")
    server.api.must("POST", maps, named("kept", labels={"keep": ""}))
    force_out(server.api, namespace)
    assert server.api.post(NAMESPACES, named(namespace)).code == 409

    server.kill()
    server.start("--disable-admission-plugins", "Keep")

    eventually(lambda: not names(server.api, maps))


@pytest.mark.slow
def test_a_deletion_is_finished_after_a_kill(start_server):
    server = start_server()
    namespace = server.api.create_namespace()
    server.api.must("POST", path(namespace, "pods"), pod("p", finalizers=[HOLD]))
    for n in range(200):
        server.api.must("POST", path(namespace, "configmaps"), named(f"c{n}"))
    server.api.must("DELETE", f"{NAMESPACES}/{namespace}")
    wait_until_terminating(server.api, path(namespace, "pods", "p"))

    server.api.must("PATCH", path(namespace, "pods", "p"), RELEASE)
    server.kill()
    server.start()

    wait_until_gone(server.api, f"{NAMESPACES}/{namespace}")
    assert names(server.api, path(namespace, "configmaps")) == []
