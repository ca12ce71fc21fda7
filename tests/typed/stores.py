"""Requests for the kinds of `tests.typed.kinds`."""

import json

from tests.support.waiting import eventually


def path(namespace, name="", version="v1"):
    return f"/apis/typed.dev/{version}/namespaces/{namespace}/stores/{name}".rstrip("/")


def store(name="a", version="v1", labels=None, **spec):
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": f"typed.dev/{version}", "kind": "Store", "metadata": metadata, "spec": spec}


def settle(api):
    assert api.must("POST", "/settle?wait=20s")["state"] == "Settled"


def ready(api, namespace, name="a"):
    def condition():
        conditions = api.must("GET", path(namespace, name)).get("status", {}).get("conditions", ())
        return next((each for each in conditions if each["type"] == "Ready"), None)

    return eventually(condition)


def runs(journal, namespace, name="a"):
    file = journal / f"{namespace}.{name}"
    return file.read_text().splitlines() if file.exists() else []


def audited(journal, namespace, subresource):
    events = map(json.loads, (journal / "audit.log").read_text().split("\n")[:-1])
    wanted = {"namespace": namespace, "subresource": subresource}
    return [event for event in events if event.get("objectRef", {}).items() >= wanted.items()]
