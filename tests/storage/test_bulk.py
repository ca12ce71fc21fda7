"""More objects than one statement, or one commit, takes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Api

MAPS = "/api/v1/namespaces/default/configmaps"


@pytest.fixture
def own(start_server, database_env):
    return start_server(env=database_env)


def add(server, names, **fields):
    def write(share):
        with Api(server.kubeconfig) as api:
            for name in share:
                api.must("POST", MAPS, {"metadata": {"name": name, "labels": {"set": name[0]}}, **fields})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, [names[n::8] for n in range(8)]))


def test_counts_labels_and_watches_follow_writes_that_commit_together(own):
    api = own.api

    def remaining(query=""):
        return api.must("GET", f"{MAPS}?limit=1{query}")["metadata"]["remainingItemCount"]

    small, large = [f"a{n}" for n in range(141)], [f"b{n:02}" for n in range(70)]
    add(own, small)
    assert remaining() == 140
    before = api.must("GET", f"{MAPS}?limit=1")["metadata"]["resourceVersion"]

    # Few enough changes for the count to be carried forward.
    add(own, ["c1", "c2", "c3"])
    api.must("PATCH", f"{MAPS}/c1", {"data": {"a": "b"}})
    api.must("DELETE", f"{MAPS}/c2")
    api.must("POST", "/api/v1/namespaces/kube-public/configmaps", {"metadata": {"name": "elsewhere"}})
    assert (remaining(), remaining(f"&resourceVersion={before}"), remaining()) == (142, 140, 142)

    add(own, large, data={"text": "x" * 270_000})  # more bytes than one commit of a collection takes
    since = api.must("GET", f"{MAPS}?limit=1")["metadata"]["resourceVersion"]
    for value in "ab":
        api.must("DELETE", f"{MAPS}?labelSelector=set%3D{value}")

    assert [item["metadata"]["name"] for item in api.must("GET", MAPS)["items"]] == ["c1", "c3"]
    assert remaining() == 1
    with api.watch(f"{MAPS}?watch=true&resourceVersion={since}") as events:
        seen = [
            (event["type"], event["object"]["metadata"]["name"])
            for _, event in zip(small + large, events, strict=False)
        ]
    assert seen == [("DELETED", name) for name in sorted(small + large)]
    api.must("POST", MAPS, {"metadata": {"name": "a0"}})
    assert api.must("GET", f"{MAPS}?labelSelector=set%3Da")["items"] == []
