"""What the reference cannot record: streaming lists, bookmarks, and many or slow watchers."""

import subprocess
import sys
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import pytest

from tests.support.server import ROOT, environment

STREAMING = "watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"


@pytest.fixture
def maps(namespace):
    return f"/api/v1/namespaces/{namespace}/configmaps"


def add(api, maps, name, **metadata):
    return api.must("POST", maps, {"metadata": {"name": name, **metadata}})


def brief(event):
    return event["type"], event["object"]["metadata"].get("name")


def test_a_streaming_list_sends_the_objects_then_a_marked_bookmark_then_changes(api, maps):
    add(api, maps, "b")
    latest = add(api, maps, "a")

    with api.watch(f"{maps}?{STREAMING}") as events:
        first, second, bookmark = islice(events, 3)
        add(api, maps, "c")
        change = next(events)

    assert [brief(first), brief(second), brief(change)] == [("ADDED", "a"), ("ADDED", "b"), ("ADDED", "c")]
    assert (bookmark["type"], bookmark["object"]["kind"]) == ("BOOKMARK", "ConfigMap")
    assert bookmark["object"]["metadata"]["annotations"] == {"k8s.io/initial-events-end": "true"}
    versions = [int(obj["metadata"]["resourceVersion"]) for obj in (latest, bookmark["object"], change["object"])]
    assert versions[0] <= versions[1] < versions[2]


def test_a_watch_can_decline_the_initial_events(api, maps):
    add(api, maps, "before")

    with api.watch(f"{maps}?{STREAMING.replace('Events=true', 'Events=false')}") as events:
        add(api, maps, "after")

        assert brief(next(events)) == ("ADDED", "after")


def test_a_quiet_watch_gets_a_bookmark_that_is_past_writes_to_other_kinds(api, namespace, maps):
    with api.watch(f"{maps}?watch=true&allowWatchBookmarks=true&timeoutSeconds=4") as events:
        other = add(api, f"/api/v1/namespaces/{namespace}/secrets", "s")
        (bookmark,) = events

    assert bookmark["type"] == "BOOKMARK"
    assert int(bookmark["object"]["metadata"]["resourceVersion"]) >= int(other["metadata"]["resourceVersion"])


@pytest.mark.slow
def test_a_list_and_a_replay_longer_than_one_chunk_are_whole(api, maps):
    start = api.must("GET", maps)["metadata"]["resourceVersion"]
    names = [f"m{number:04}" for number in range(1100)]
    for name in names:
        add(api, maps, name)

    with api.watch(f"{maps}?watch=true&resourceVersion={start}") as events:
        replayed = list(map(brief, islice(events, len(names))))

    assert replayed == [("ADDED", name) for name in names]
    assert [item["metadata"]["name"] for item in api.must("GET", maps)["items"]] == names


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads through /proc")
def test_open_watches_hold_no_threads(start_server):
    server = start_server()
    maps = f"/api/v1/namespaces/{server.api.create_namespace()}/configmaps"

    with ExitStack() as stack:
        watches = [stack.enter_context(server.api.watch(f"{maps}?watch=true")) for _ in range(200)]
        threads = sum(len(list(Path(f"/proc/{pid}/task").iterdir())) for pid in server.workers())
        add(server.api, maps, "a")

        assert {brief(next(events)) for events in watches} == {("ADDED", "a")}
    assert threads < 100


@pytest.mark.slow
def test_a_watch_that_joins_after_the_hub_fell_behind_reads_what_the_hub_skipped(start_server):
    server = start_server()
    command = [sys.executable, "-m", "tests.api.lagging_hub", str(server.kubeconfig)]
    env = environment({"CONTROLPLANE_DATA_DIR": str(server.data_dir)})

    reads_through, skipped = map(int, subprocess.check_output(command, cwd=ROOT, env=env, timeout=60).split())

    assert reads_through >= skipped


def test_a_crowd_of_watchers_gets_a_burst_whole_and_in_order_and_then_a_lone_change(api, maps):
    names = [f"m{n}" for n in range(30)]
    since = api.must("GET", maps)["metadata"]["resourceVersion"]
    with ExitStack() as stack:
        watches = [stack.enter_context(api.watch(f"{maps}?watch=true&resourceVersion={since}")) for _ in range(40)]
        for burst in (names, ["alone"]):
            for name in burst:
                add(api, maps, name)

            for events in watches:
                assert list(map(brief, islice(events, len(burst)))) == [("ADDED", name) for name in burst]
