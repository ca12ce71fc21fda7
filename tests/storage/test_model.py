"""Random runs of writes, reads and compactions against a real server, checked against `Model`."""

import time
from contextlib import ExitStack
from itertools import islice
from operator import attrgetter
from urllib.parse import urlencode

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.lifecycle.test_history import ask
from tests.storage.compactor import compactor
from tests.storage.model import HOLD, SELECTORS, Event, Model, State

NAMES = ["a", "a-b", "a.b", "ab", "b"]  # a database's collation may order these otherwise than their bytes do
MARKER = "marker"

names, selectors = st.sampled_from(NAMES), st.sampled_from(list(SELECTORS))
tiers = st.sampled_from(["a", "b", None])
contents = st.tuples(tiers, st.booleans(), st.none() | names)
# Versions are drawn as distances, since the server's own writes take some too.
moments = st.tuples(st.just("mark"), st.integers(-1, 1)) | st.tuples(st.just("latest"), st.integers(-12, 0))


def seen(obj):
    metadata = obj["metadata"]
    state = State(
        uid=metadata["uid"],
        tier=metadata.get("labels", {}).get("tier"),
        text=obj["spec"]["holderIdentity"],
        finalizers=tuple(metadata.get("finalizers", ())),
        owner=next((reference["uid"] for reference in metadata.get("ownerReferences", ())), None),
        terminating="deletionTimestamp" in metadata,
    )
    return metadata["name"], state, int(metadata["resourceVersion"])


def take(events, count):
    return [Event(event["type"], *seen(event["object"])) for event in islice(events, count)]


class Store(RuleBasedStateMachine):
    """Each run has a namespace of its own, and uses leases because no controller writes any there."""

    def __init__(self, api, compactor):
        super().__init__()
        self.api, self.compactor, self.model, self.stack = api, compactor, Model(), ExitStack()
        namespace = api.must("POST", "/api/v1/namespaces", {"metadata": {"generateName": "model-"}})["metadata"]
        self.path = f"/apis/coordination.k8s.io/v1/namespaces/{namespace['name']}/leases"
        self.first = self.latest = int(namespace["resourceVersion"])
        self.mark = 0  # that of an earlier run is below every version of this one
        self.live = self.stack.enter_context(api.watch(self.url(watch=1, resourceVersion=self.first)))

    def teardown(self):
        self.stack.close()

    def url(self, **query):
        return f"{self.path}?{urlencode(query)}"

    def version(self, moment):
        anchor, distance = moment
        return min(max(getattr(self, anchor) + distance, self.first), self.latest)

    def settle(self):
        """Wait for the foretold changes. The server chooses their versions, and the order among different objects."""
        foretold, self.model.foretold = self.model.foretold, []
        events, by_name = take(self.live, len(foretold)), attrgetter("name")
        assert sorted((event._replace(version=0) for event in events), key=by_name) == sorted(foretold, key=by_name)
        for event in events:
            assert event.version > self.latest
            self.latest = event.version
        self.model.history += events

    @initialize(first=st.fixed_dictionaries(dict.fromkeys(NAMES, contents)))
    def fill(self, first):
        self.create(MARKER, ("a", False, None))
        for name, content in first.items():
            self.create(name, content)

    @rule(name=names, content=contents)
    def create(self, name, content):
        tier, held, owner_name = content
        owner, finalizers = self.model.objects.get(owner_name), (HOLD,) if held else ()
        metadata = {"name": name, "labels": {"tier": tier} if tier else {}, "finalizers": finalizers}
        if owner:
            reference = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "name": owner_name, "uid": owner.uid}
            metadata["ownerReferences"] = [reference]
        reply = self.api.post(self.path, {"metadata": metadata, "spec": {"holderIdentity": "new"}})
        assert reply.code == (409 if name in self.model.objects else 201)
        if reply.code == 201:
            self.model.put(name, State(reply.body["metadata"]["uid"], tier, "new", finalizers, owner and owner.uid))
            self.settle()
            assert seen(reply.body) == self.model.history[-1][1:]

    @rule(name=names, tier=tiers, text=st.sampled_from(["new", "changed"]), read_at=st.none() | moments)
    def update(self, name, tier, text, read_at=None):
        current = {each: version for each, _, version in self.model.listed(self.latest)}.get(name)
        metadata = {"labels": {"tier": tier}}
        if read_at:
            metadata["resourceVersion"] = str(self.version(read_at))
        reply = self.api.patch(f"{self.path}/{name}", {"metadata": metadata, "spec": {"holderIdentity": text}})
        assert reply.code == (404 if not current else 409 if read_at and self.version(read_at) != current else 200)
        if reply.code == 200:
            self.model.change(name, tier=tier, text=text)
            self.settle()
            assert seen(reply.body) in self.model.listed(self.latest)

    @rule(name=names, orphan=st.booleans())
    def delete(self, name, orphan):
        reply = self.api.delete(f"{self.path}/{name}", {"propagationPolicy": "Orphan" if orphan else "Background"})
        assert reply.code == (200 if name in self.model.objects else 404)
        if reply.code == 200:
            (self.model.delete_orphaning if orphan else self.model.delete)(name)
            self.settle()

    @rule(name=names)
    def release(self, name):
        reply = self.api.patch(f"{self.path}/{name}", {"metadata": {"finalizers": None}})
        assert reply.code == (200 if name in self.model.objects else 404)
        if reply.code == 200:
            self.model.change(name, finalizers=())
            self.settle()

    @rule(moment=moments)
    def compact(self, moment):
        through = self.version(moment)
        self.compactor(through, most_bytes=0)
        self.mark = max(self.mark, through)

    @rule(moment=moments, selector=selectors)
    def list_exactly(self, moment, selector):
        version = self.version(moment)
        reply = self.api.get(self.url(resourceVersion=version, resourceVersionMatch="Exact", labelSelector=selector))
        assert reply.code == (410 if version < self.mark else 200)
        if reply.code == 200:
            assert reply.body["metadata"]["resourceVersion"] == str(version)
            assert list(map(seen, reply.body["items"])) == self.model.listed(version, selector)

    @rule(selector=selectors, limit=st.integers(1, 3), data=st.data())
    def list_in_pages(self, selector, limit, data):
        left, query = self.model.listed(self.latest, selector), {"limit": limit, "labelSelector": selector}
        page = self.api.must("GET", self.url(**query))
        version = int(page["metadata"]["resourceVersion"])
        assert version >= self.latest
        while True:
            metadata = page["metadata"]
            assert (list(map(seen, page["items"])), int(metadata["resourceVersion"])) == (left[:limit], version)
            last, left = page["items"][-1]["metadata"]["name"], left[limit:]
            assert ("continue" in metadata) == bool(left)
            assert metadata.get("remainingItemCount") == (len(left) if left and not selector else None)
            if not left:
                return
            self.interfere(data)
            reply = self.api.get(self.url(**query, **{"continue": metadata["continue"]}))
            assert reply.code == (410 if version < self.mark else 200)
            page = reply.body
            if reply.code == 410:  # its token goes on from the same place, in the present
                rest = self.api.must("GET", self.url(labelSelector=selector, **page["metadata"]))["items"]
                present = self.model.listed(self.latest, selector)
                assert list(map(seen, rest)) == [item for item in present if item[0] > last]
                return

    def interfere(self, data):
        name = data.draw(names)
        if name not in self.model.objects:
            self.create(name, data.draw(contents))
        elif data.draw(st.booleans()):
            self.update(name, data.draw(tiers), f"after {self.latest}")
        else:
            self.delete(name, orphan=False)
        if data.draw(st.booleans()):
            self.compact(("latest", data.draw(st.integers(-2, 0))))

    @rule(moment=moments, selector=selectors)
    def watch_from(self, moment, selector):
        since = self.version(moment)
        with self.api.watch(self.url(watch=1, resourceVersion=since, labelSelector=selector)) as events:
            if since < self.mark:
                assert [(event["type"], event["object"].get("code")) for event in islice(events, 1)] == [("ERROR", 410)]
                return
            # Every selector takes the marker, so its change shows that nothing else was on the way.
            self.update(MARKER, "a", f"after {self.latest}")
            expected = list(self.model.watched(since, selector))
            assert take(events, len(expected)) == expected

    @invariant()
    def the_present_is_as_foretold(self):
        assert list(map(seen, self.api.must("GET", self.path)["items"])) == self.model.listed(self.latest)


class History(RuleBasedStateMachine):
    """Namespaces compete for history. Each must keep its newest, and lose any only while it is among the largest."""

    spaces = st.integers(0, 2)

    def __init__(self, api, compactor):
        super().__init__()
        self.api, self.compactor = api, compactor
        self.namespaces = [api.create_namespace() for _ in range(3)]
        self.writes = {namespace: [] for namespace in self.namespaces}  # (name, revision, the revision before it)
        self.live = {namespace: {} for namespace in self.namespaces}
        self.purged = set()
        self.compactor(self.latest(), before=time.time())

    def maps(self, namespace):
        return f"/api/v1/namespaces/{namespace}/configmaps"

    def latest(self):
        return int(self.api.must("GET", self.maps("default"))["metadata"]["resourceVersion"])

    def kept(self, namespace, name):
        return [each["revision"] for each in ask(self.api, namespace, name, limit=100).body.get("revisions", ())]

    @rule(space=spaces, name=st.sampled_from("ab"), sizes=st.lists(st.sampled_from([1, 3000, 20_000]), max_size=4))
    def write_or_delete(self, space, name, sizes):
        namespace = self.namespaces[space]
        live, path = self.live[namespace], self.maps(namespace)
        for size in sizes:
            obj = {"metadata": {"name": name}, "data": {"key": "x" * size, "turn": str(len(self.writes[namespace]))}}
            written = self.api.must("PUT", f"{path}/{name}", obj) if name in live else self.api.must("POST", path, obj)
            self.writes[namespace].append((name, int(written["metadata"]["resourceVersion"]), live.get(name)))
            live[name] = self.writes[namespace][-1][1]
        if not sizes and name in live:
            self.api.must("DELETE", f"{path}/{name}")
            self.writes[namespace].append((name, self.kept(namespace, name)[0], live.pop(name)))

    @rule(space=spaces, name=st.sampled_from("ab"))
    def purge(self, space, name):
        namespace = self.namespaces[space]
        if ask(self.api, namespace, name, endpoint="purges").code == 200:
            self.purged |= {previous for each, _, previous in self.writes[namespace] if each == name}

    @rule(percent=st.sampled_from([30, 60, 90, 100]))
    def thin(self, percent):
        through = self.latest()
        before = self.compactor(through)
        cap = before.total() * percent // 100
        after = self.compactor(through, cap)
        losers = [namespace for namespace in before if after[namespace] < before[namespace]]
        assert bool(losers) == (before.total() > cap)
        for namespace in losers:
            assert before[namespace] >= max(after.values(), default=0)
        for namespace, writes in self.writes.items():
            kept = {*self.kept(namespace, "a"), *self.kept(namespace, "b")}
            past = [previous in kept for _, _, previous in writes if previous and previous not in self.purged]
            assert past == sorted(past)
            assert any(past) <= bool(after[namespace])
            exact = f"{self.maps(namespace)}?resourceVersion={through}&resourceVersionMatch=Exact"
            listed = [each["metadata"] for each in self.api.must("GET", exact)["items"]]
            assert {each["name"]: int(each["resourceVersion"]) for each in listed} == self.live[namespace]


@pytest.mark.parametrize("machine", [Store, pytest.param(History, marks=pytest.mark.slow)])
def test_the_store_behaves_as_its_model(start_server, database_env, machine):
    # With so long a retention, only the test moves the mark.
    server = start_server(env=database_env | {"CONTROLPLANE_WATCH_RETENTION_SECONDS": "86400"})
    runs = settings(
        max_examples=5,
        stateful_step_count=30,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )

    with compactor(server, database_env) as compact:
        run_state_machine_as_test(lambda: machine(server.api, compact), settings=runs)
