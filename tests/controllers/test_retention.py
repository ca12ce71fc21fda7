"""Compaction of the log, and expiry of Events."""

import itertools

from tests.support.waiting import eventually

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
EVENTS = "/api/v1/namespaces/default/events"


def create_config_map(api, name):
    return api.must("POST", CONFIG_MAPS, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})


def create_event(api, name, **metadata):
    about = {"kind": "ConfigMap", "namespace": "default", "name": "subject"}
    body = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": name, **metadata}, "involvedObject": about}
    api.must("POST", EVENTS, body)


def names(api, path):
    return [item["metadata"]["name"] for item in api.must("GET", path)["items"]]


def test_compaction_expires_old_watches_and_pages_and_keeps_the_objects(start_server):
    api = start_server(env={"CONTROLPLANE_WATCH_RETENTION_SECONDS": "0.3"}).api
    create_config_map(api, "a")
    create_config_map(api, "b")
    page = api.must("GET", f"{CONFIG_MAPS}?limit=1")["metadata"]
    latest = create_config_map(api, "c")["metadata"]

    eventually(lambda: api.get(f"{CONFIG_MAPS}?limit=1&continue={page['continue']}").code == 410)

    with api.watch(f"{CONFIG_MAPS}?watch=1&resourceVersion={page['resourceVersion']}") as events:
        event = next(events)
    assert (event["type"], event["object"]["code"], event["object"]["reason"]) == ("ERROR", 410, "Expired")
    assert names(api, CONFIG_MAPS) == ["a", "b", "c"]
    assert api.must("GET", f"{CONFIG_MAPS}/c")["metadata"] == latest


def test_an_event_expires_unless_it_is_written_again(start_server):
    api = start_server(env={"CONTROLPLANE_EVENT_TTL_SECONDS": "5"}).api
    create_config_map(api, "subject")
    create_event(api, "repeated")
    create_event(api, "held", finalizers=["example.com/hold"])
    create_event(api, "single")
    counts = itertools.count(1)

    def single_has_expired():
        api.must("PATCH", f"{EVENTS}/repeated", {"count": next(counts)})
        return "single" not in names(api, EVENTS)

    eventually(single_has_expired)

    assert names(api, EVENTS) == ["held", "repeated"]
    eventually(lambda: names(api, EVENTS) == ["held"])
    assert "deletionTimestamp" in api.must("GET", f"{EVENTS}/held")["metadata"]
    assert names(api, CONFIG_MAPS) == ["subject"]
