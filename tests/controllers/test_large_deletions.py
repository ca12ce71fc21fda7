"""Deletions of more objects than one chunk: none is missed at a border, and no controller reads them all at once."""

import pytest

from resources.kinds.protection import ANNOTATION
from tests.controllers.definitions import definition, establish, widget
from tests.controllers.objects import HOLD, named, names, path, reference
from tests.support.api import Api
from tests.support.copies import add_copies
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

MOST_ROWS = 1024
MANY = MOST_ROWS + 100
GROUP = "large.example.com"
NAMESPACE = "/api/v1/namespaces/n"
MAPS, WIDGETS = path("n", "configmaps"), path("n", "widgets", group=GROUP)


@pytest.fixture
def server(start_server, database_env):
    server = start_server("--extension", "tests.controllers.bounded", env=database_env)
    server.api.must("POST", "/api/v1/namespaces", named("n"))
    return server


def noted(server, name):
    file = server.data_dir / name
    return file.read_text().split() if file.exists() else []


def settle(server):
    eventually(lambda: server.api.must("POST", "/settle?wait=10s")["state"] == "Settled", 300)


def add_family(server, env):
    """Dependents of two kinds. The ConfigMaps come first in any order, and stay behind for a finalizer."""
    api, defined = server.api, establish(server.api, definition(GROUP))
    owners = [reference(api.must("POST", MAPS, named("owner")), blockOwnerDeletion=True)]
    api.must("POST", MAPS, named("d", ownerReferences=owners, finalizers=[HOLD]))
    api.must("POST", WIDGETS, widget(GROUP, "d", ownerReferences=owners))
    for resource in ("configmaps", f"widgets.{GROUP}"):
        add_copies(server, env, resource, "n/d", MANY - 1)
    return defined


def count(server, collection, field):
    return sum(field in each["metadata"] for each in server.api.must("GET", collection)["items"])


@pytest.mark.parametrize(
    ("policy", "terminating", "widgets"), [("Background", MANY, 0), ("Foreground", MANY + 1, 0), ("Orphan", 0, MANY)]
)
def test_a_cascade_reads_its_dependents_in_chunks(server, database_env, policy, terminating, widgets):
    add_family(server, database_env)

    server.api.must("DELETE", f"{MAPS}/owner?propagationPolicy={policy}")
    settle(server)

    assert count(server, MAPS, "deletionTimestamp") == terminating
    assert count(server, MAPS, "ownerReferences") == (0 if policy == "Orphan" else MANY)
    assert len(names(server.api, WIDGETS)) == widgets
    assert count(server, WIDGETS, "ownerReferences") == 0
    assert max(map(int, noted(server, "rows"))) <= MOST_ROWS


def test_a_sweep_reads_the_dependents_in_chunks(server, database_env):
    absent = {"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"}
    owner = server.api.must("POST", MAPS, named("owner"))
    server.api.must("POST", MAPS, named("d", ownerReferences=[reference(owner)]))
    server.api.must("POST", MAPS, named("z", ownerReferences=[absent], annotations={ANNOTATION: "true"}))
    server.stop()
    add_copies(server, database_env, "configmaps", "n/d", MANY)
    add_copies(server, database_env, "configmaps", "n/z", 1)

    server.start()
    settle(server)

    events = server.api.must("GET", path("n", "events"))["items"]
    assert {each["involvedObject"]["name"] for each in events} == {"z", "z0"}
    assert max(map(int, noted(server, "rows"))) <= MOST_ROWS


def test_a_definition_and_a_namespace_are_emptied_in_chunks(server, database_env):
    defined = add_family(server, database_env)
    server.api.must("POST", path("default", "configmaps"), named("elsewhere"))

    server.api.must("DELETE", defined)
    settle(server)
    assert server.api.get(defined).code == 404

    server.api.must("DELETE", NAMESPACE)
    settle(server)
    assert count(server, MAPS, "deletionTimestamp") == MANY
    messages = [each["message"] for each in server.api.must("GET", NAMESPACE)["status"]["conditions"]]
    assert f"Waiting for finalizers: {HOLD} ({MANY})" in messages
    assert count(server, path("default", "configmaps"), "name") == 1
    assert max(map(int, noted(server, "rows"))) <= MOST_ROWS


def test_a_collection_is_refused_for_what_its_first_and_last_items_own_together(server, database_env):
    first, _, last = (server.api.must("POST", MAPS, named(name)) for name in "amz")
    add_copies(server, database_env, "configmaps", "n/m", MANY)
    shared = named("shared", ownerReferences=[reference(first), reference(last)], annotations={ANNOTATION: "true"})
    server.api.must("POST", path("n", "secrets"), shared)

    with Api(server.kubeconfig, timeout=300) as api:
        assert "nothing was deleted" in api.delete(MAPS).body["message"]
    assert len(names(server.api, MAPS)) == MANY + 3


def test_a_list_of_many_objects_that_have_since_been_deleted_reads_them_in_chunks(server, database_env):
    for name, labels in (("a", {}), ("d", {"doomed": ""}), ("z", {})):
        server.api.must("POST", MAPS, named(name, labels=labels))
    add_copies(server, database_env, "configmaps", "n/d", 4 * MANY)
    before = server.api.must("GET", MAPS)

    with Api(server.kubeconfig, timeout=300) as api:
        assert api.must("DELETE", f"{MAPS}?labelSelector=doomed")["items"] == before["items"][1:-1]

    past = f"{MAPS}?resourceVersionMatch=Exact&resourceVersion={before['metadata']['resourceVersion']}"
    assert server.api.must("GET", past) == before
    assert names(server.api, MAPS) == ["a", "z"]
    assert max(map(int, noted(server, "other_rows"))) <= 4 * MOST_ROWS


def test_a_dispatcher_that_falls_behind_holds_few_changes_and_misses_none(server):
    written = ["gate", *(f"m{number}" for number in range(200))]
    settle(server)  # The dispatcher has started.
    with server.api.watch(f"{MAPS}?watch=true") as events:
        for name in written:
            server.api.must("POST", MAPS, named(name))
            next(events)  # so that each change is a batch of its own
            eventually(lambda: noted(server, "mapped"))

    (server.data_dir / "open").touch()
    settle(server)

    assert noted(server, "mapped") == written
    assert int(*noted(server, "changes")) < 50
