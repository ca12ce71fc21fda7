"""Small definitions for tests."""

from tests.support.waiting import eventually

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
ANYTHING = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}


def version(name="v1", **more):
    return {"name": name, "served": True, "storage": name == "v1", "schema": ANYTHING, **more}


def definition(group, plural="widgets", kind="Widget", names=None, metadata=None, **spec):
    names = {"plural": plural, "kind": kind, **(names or {})}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", **(metadata or {})},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version()], **spec},
    }


def conditions(api, location):
    return {each["type"]: each["reason"] for each in api.must("GET", location)["status"].get("conditions") or ()}


def wait_for_conditions(api, location, **reasons):
    eventually(lambda: reasons.items() <= conditions(api, location).items())


def submit(api, body):
    return f"{DEFINITIONS}/{api.must('POST', DEFINITIONS, body)['metadata']['name']}"


def establish(api, body):
    location = submit(api, body)
    wait_for_conditions(api, location, Established="InitialNamesAccepted")
    return location


def widget(group, name="w", served_as="v1", spec=None, **metadata):
    identity = {"apiVersion": f"{group}/{served_as}", "kind": "Widget", "metadata": {"name": name, **metadata}}
    return identity | {"spec": spec or {}}
