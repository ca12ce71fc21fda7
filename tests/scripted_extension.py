"""An extension whose parts misbehave as each Widget's `spec.do`, or an object's label `do`, tells them to."""

import time
from pathlib import Path

from django.conf import settings

from controlplane.extensions import (
    Controller,
    GroupVersionResource,
    Kind,
    MutatingPlugin,
    ObjectKey,
    Strategy,
    invalid,
)
from resources.machinery.names import CONFIG_MAPS, EVENTS, SECRETS


def definition(kind):
    plural = f"{kind.lower()}s"
    spec = {"type": "object", "properties": {"do": {"type": "string"}, "size": {"type": "integer", "maximum": 9}}}
    schema = {"type": "object", "properties": {"spec": spec}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}]
    names = {"kind": kind, "plural": plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.test.dev"},
        "spec": {"group": "test.dev", "scope": "Namespaced", "names": names, "versions": versions},
    }


def mark(name) -> Path:
    return settings.DATA_DIR / name


def count(name):
    with mark(name).open("a") as file:
        file.write(".")
    return len(mark(name).read_text())


def wait_for_release(name):
    mark(f"{name}.waiting").touch()
    while not mark(f"{name}.released").exists():
        time.sleep(0.01)


class WidgetStrategy(Strategy):
    def default(self, obj):
        obj["spec"].setdefault("size", 2)
        obj["spec"]["unknown"] = True

    def validate(self, obj):
        if obj["spec"].get("do") == "break-strategy":
            raise RuntimeError("no strategy")
        if obj["spec"]["size"] % 2:
            yield invalid("spec.size", obj["spec"]["size"], "must be even")

    def warnings_on_create(self, obj):
        from controlplane.models import FailingKey

        if obj["spec"].get("do") == "query":
            yield f"found {FailingKey.objects.filter(name='none').count()}"


class Moody(MutatingPlugin):
    def admit(self, attributes):
        if attributes.object.get("reason") == "ExtensionFailed":
            raise RuntimeError("no events")
        match attributes.object.get("metadata", {}).get("labels", {}).get("do"):
            case "raise":
                raise RuntimeError(f"no plugin {attributes.object.get('data')}")
            case "block":
                wait_for_release(attributes.name)


WIDGET = Kind(definition("Widget"), WidgetStrategy())
GADGETS = GroupVersionResource("test.dev", "v1", "gadgets")


def reconcile(client, key):
    widget = client.get(WIDGET.resource, key)
    runs = count(f"{key.name}.runs")
    match widget["spec"].get("do"):
        case "fail":
            raise RuntimeError("no controller")
        case "leak":
            raise RuntimeError(client.get(SECRETS, key)["data"])
        case "requeue" if runs < 5:
            return 0.01
        case "return-object":
            return widget
        case "vanish":
            wait_for_release(key.name)
            client.update(WIDGET.resource, widget)
    return None


def clean_up(client, gadget):
    return 0.01 if count("gadget.clean-ups") < 3 else None


def named_widget(client, change):
    if name := change.object.get("data", {}).get("widget"):
        yield name if name == "no-key" else ObjectKey(change.key.namespace, name)


def involved(client, change):
    yield ObjectKey(change.key.namespace, change.object["involvedObject"]["name"])


KINDS = [WIDGET]
PLUGINS = [Moody]
CONTROLLERS = [
    Controller(
        name="widgets",
        resource=WIDGET.resource,
        reconcile=reconcile,
        watches={CONFIG_MAPS: named_widget, EVENTS: involved},
    ),
    Controller(
        name="gadgets", resource=GADGETS, reconcile=lambda *_: None, finalizer="test.dev/slow", clean_up=clean_up
    ),
]
