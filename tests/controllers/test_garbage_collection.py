import pytest

from tests.admission.extra import with_plugins
from tests.controllers.objects import HOLD, RELEASE, named, names, path, reference, wait_until_gone
from tests.support.waiting import eventually

MAPS = path("default", "configmaps")


def add_family(api, maps, size):
    owner = api.must("POST", maps, named("owner"))
    for n in range(size):
        api.must("POST", maps, named(f"d{n}", ownerReferences=[reference(owner, blockOwnerDeletion=True)]))
    return owner


@pytest.mark.slow
@pytest.mark.parametrize(("policy", "survivors"), [("Background", 0), ("Foreground", 0), ("Orphan", 300)])
def test_a_cascade_is_finished_after_a_kill(start_server, policy, survivors):
    server = start_server()
    add_family(server.api, MAPS, 300)

    server.api.must("DELETE", f"{MAPS}/owner?propagationPolicy={policy}")
    server.kill()
    server.start()

    wait_until_gone(server.api, f"{MAPS}/owner")
    eventually(lambda: len(names(server.api, MAPS)) == survivors)
    assert not any("ownerReferences" in item["metadata"] for item in server.api.must("GET", MAPS)["items"])


def test_a_foreground_owner_goes_after_the_last_dependent_that_blocks_it(api, namespace):
    maps = path(namespace, "configmaps")
    add_family(api, maps, 20)
    since = api.must("GET", maps)["metadata"]["resourceVersion"]

    api.must("DELETE", f"{maps}/owner?propagationPolicy=Foreground")

    with api.watch(f"{maps}?watch=true&resourceVersion={since}") as events:
        deleted = (event["object"]["metadata"]["name"] for event in events if event["type"] == "DELETED")
        assert [next(deleted) for _ in range(21)][-1] == "owner"


def test_a_dependent_made_just_before_an_orphan_delete_is_not_lost(api, namespace):
    maps = path(namespace, "configmaps")
    for n in range(20):
        owner = api.must("POST", maps, named(f"owner{n}"))
        api.must("POST", maps, named(f"child{n}", ownerReferences=[reference(owner)]))
        api.must("DELETE", f"{maps}/owner{n}?propagationPolicy=Orphan")

    eventually(lambda: not any(name.startswith("owner") for name in names(api, maps)))

    assert [item["metadata"].get("ownerReferences") for item in api.must("GET", maps)["items"]] == [None] * 20


def test_a_dependent_that_cannot_be_deleted_does_not_hold_up_the_others(start_server):
    api = start_server(env=with_plugins("Keep")).api
    owner = add_family(api, MAPS, 5)
    api.must("POST", MAPS, named("a", labels={"keep": ""}, ownerReferences=[reference(owner)]))

    api.must("DELETE", f"{MAPS}/owner")
    eventually(lambda: names(api, MAPS) == ["a"])

    api.must("PATCH", f"{MAPS}/a", {"metadata": {"labels": None}})
    wait_until_gone(api, f"{MAPS}/a")


@pytest.mark.parametrize("text", ["a/b:c%2F", "\0", "ü" * 2000])
def test_a_reference_may_hold_any_text(api, namespace, text):
    maps = path(namespace, "configmaps")
    absent = {"apiVersion": "v1", "kind": "ConfigMap", "name": text, "uid": text}

    api.must("POST", maps, named("child", ownerReferences=[absent]))

    wait_until_gone(api, f"{maps}/child")


def test_a_blocker_that_gave_the_wrong_name_for_its_owner_still_lets_it_go(api, namespace):
    maps = path(namespace, "configmaps")
    owner = api.must("POST", maps, named("owner"))
    misnamed = reference(owner, name="other", blockOwnerDeletion=True)
    api.must("POST", maps, named("child", finalizers=[HOLD], ownerReferences=[misnamed]))
    api.must("DELETE", f"{maps}/owner?propagationPolicy=Foreground")

    api.must("PATCH", f"{maps}/child", RELEASE)

    eventually(lambda: not names(api, maps))


@pytest.mark.slow
def test_a_repeated_warning_is_one_event_with_a_count(start_server):
    server = start_server()
    owner = server.api.must("POST", MAPS, named("owner"))
    server.api.must("POST", "/api/v1/nodes", named("n1", ownerReferences=[reference(owner)]))

    def counts():
        events = server.api.must("GET", path("default", "events") + "?fieldSelector=reason=OwnerRefInvalidNamespace")
        return [event["count"] for event in events["items"]]

    [before] = eventually(counts)
    server.restart()

    eventually(lambda: counts() != [before])
    [after] = counts()
    assert after > before
