"""One object: its summary and its YAML. A POST to either shows a Secret's values."""

import hashlib
from base64 import b64decode
from collections.abc import Sequence
from datetime import datetime
from itertools import starmap
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson
from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.targets import Target
from controlplane.lifecycle.why import why
from controlplane.lifecycle.why.inquiry import Inquiry, Subject, counted
from controlplane.ui import graph, labelled, links, object_tabs, readiness
from controlplane.ui.editing.schemas import schema_of
from controlplane.ui.finalizers import finalizers_of
from controlplane.ui.relations import MOST_SEARCHED, Relations
from controlplane.ui.visit import Visit, page
from resources.deletion.owners import dependents_of
from resources.kinds.core.events import last_seen
from resources.machinery import meta
from resources.machinery.documents import write_yaml
from resources.machinery.errors import Forbidden, NotFound
from resources.machinery.meta import Object
from resources.machinery.names import CONFIG_MAPS, EVENTS, SECRETS, ObjectKey
from resources.registry.columns import Column
from resources.storage.query import Query, field_value

MOST_ROWS = 100  # of owners, conditions or finalizers; the YAML has them all
MOST_OWNED = 10
MOST_EVENTS, MOST_EVENTS_READ = 20, 1000
_BLANK = (None, "", "<none>", "<unset>")
_SHOWN_ELSEWHERE = ("Name", "Age", "Created At")


class Entry(NamedTuple):
    """Of a ConfigMap or a Secret."""

    key: str
    text: str
    remark: str = ""


@page("GET", "POST")
def summary(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    """`?uid=` follows one object to its end, and `&seen=` asks for a page only if there is news."""
    followed, reveal = visit.request.GET.get("uid"), visit.request.method == "POST"
    try:
        target = visit.target(resource, namespace, name)
        obj = object_tabs.read(visit, target, reveal=reveal)
    except (NotFound, Forbidden) as error:  # its kind, or the person's role, may go along with it
        if not followed:
            raise
        return visit.render("object/lost.html", section=links.to_page(), name=name, error=error)
    if obj is None or (followed and followed != obj["metadata"]["uid"]):
        return object_tabs.render(visit, "gone.html", target, None, 200 if followed else 404, replaced=bool(obj))
    inquiry, subject = Inquiry(visit.context), Subject(target, obj)
    values = {"why": why(visit.context, target) if meta.is_terminating(obj) else None, **_owned(inquiry, subject)}
    events = _events(visit, target, obj)
    versions = [each["metadata"]["resourceVersion"] for each in (obj, *(events or ()))]
    seen = hashlib.sha256(orjson.dumps([values, versions], default=tuple)).hexdigest()[:16]
    if visit.is_partial and seen == visit.request.GET.get("seen"):
        return HttpResponse(status=204)
    values |= _details(visit, target, obj) | _related(inquiry, subject) | _contents(target, obj, reveal)
    values |= {"events": events and [_event_row(visit, each) for each in events], "revealed": reveal}
    values["news"] = urlencode({"uid": subject.uid, "seen": seen})
    return object_tabs.render(visit, "summary.html", target, obj, tab="summary", **values)


@page("GET", "POST")
def yaml(visit: Visit, resource: str, namespace: str, name: str) -> HttpResponse:
    target, reveal = visit.target(resource, namespace, name), visit.request.method == "POST"
    if (obj := object_tabs.read(visit, target, reveal=reveal)) is None:
        return object_tabs.render(visit, "gone.html", target, None, 404)
    if not (managed := "managed" in visit.request.GET):
        obj["metadata"].pop("managedFields", None)
    text = write_yaml(obj).decode()
    return object_tabs.render(visit, "yaml.html", target, obj, tab="yaml", text=text, managed=managed, revealed=reveal)


def _owned(inquiry: Inquiry, subject: Subject) -> dict[str, Any]:
    targets, hidden = inquiry.survey([dependents_of(subject.uid)])
    rows = [
        {
            "name": key.name,
            "kind": resource.kind.kind,
            "url": links.to_object(resource.name, key),
            "state": readiness.state_of(resource, obj),
            "is_secret": resource.name == SECRETS,
        }
        for (resource, key), obj in filter(None, map(inquiry.read, targets[:MOST_OWNED]))
    ]
    return {"owned": rows, "more_owned": len(targets[MOST_OWNED:]), "hidden_owned": hidden}


def _cells(columns: Sequence[Column], obj: Object) -> dict[str, Any]:
    return {column.name: column.cell(obj) for column in columns}


def _details(visit: Visit, target: Target, obj: Object) -> dict[str, Any]:
    columns = [column for column in target.resource.columns if column.name not in _SHOWN_ELSEWHERE]
    finalizers = finalizers_of(target, obj)[:MOST_ROWS]
    return {
        "facts": [(name, cell) for name, cell in _cells(columns, obj).items() if cell not in _BLANK],
        "labels": sorted(meta.labels(obj).items()),
        "annotations": sorted(meta.annotations(obj).items()),
        "conditions": readiness.conditions_of(obj)[:MOST_ROWS],
        "finalizers": [(each, visit.context.allows(each.removal(target))) for each in finalizers],
    }


def _related(inquiry: Inquiry, subject: Subject) -> dict[str, Any]:
    relations = Relations(inquiry, subject)
    return {
        "owners": [relations.owner(subject, each)[0] for each in meta.owner_references(subject.object)[:MOST_ROWS]],
        "drawings": graph.drawings(relations),
        "box_height": graph.HEIGHT,
        "pods_searched": relations.partly_searched and MOST_SEARCHED,
    }


def _contents(target: Target, obj: Object, revealed: bool) -> dict[str, Any]:
    def entries(field: str) -> list[tuple[str, str]]:
        return sorted((obj.get(field) or {}).items())

    resource = target.resource
    if resource.name == SECRETS:
        return {"data": [_decoded(*entry) if revealed else Entry(*entry) for entry in entries("data")]}
    if resource.name == CONFIG_MAPS:
        return {"data": [*starmap(Entry, entries("data")), *starmap(_binary, entries("binaryData"))]}
    schema = schema_of(resource) if resource.definition else resource.schema.tree
    parts = {"spec": labelled.spec_of(obj, schema), "status": labelled.status_of(obj, schema)}
    return {"parts": {name: value for name, value in parts.items() if value.members or value.text}}


def _decoded(key: str, encoded: str | None) -> Entry:
    try:
        return Entry(key, b64decode(encoded or "").decode())
    except UnicodeDecodeError:
        return _binary(key, encoded)


def _binary(key: str, encoded: str | None) -> Entry:
    return Entry(key, encoded or "", f"{counted(len(b64decode(encoded or '')), 'byte')}, in base64")


def _events(visit: Visit, target: Target, obj: Object) -> list[Object] | None:
    """The latest to happen first, or None if the person may not list them."""
    events, namespace = visit.context.catalog[EVENTS], target.key.namespace or "default"
    if not visit.may("list", events, ObjectKey(namespace, "")):
        return None
    query = Query(events.storage_name, namespace, terms=(field_value("involvedObject.uid", obj["metadata"]["uid"]),))
    found = [each.object for each in visit.client.select(query, MOST_EVENTS_READ)]
    return sorted(found, key=_happened, reverse=True)[:MOST_EVENTS]


def _happened(event: Object) -> tuple[datetime, int]:
    """Most times are in whole seconds, so the order of writing settles ties."""
    metadata = event["metadata"]
    return meta.parse_timestamp(last_seen(event) or metadata["creationTimestamp"]), int(metadata["resourceVersion"])


def _event_row(visit: Visit, event: Object) -> dict[str, Any]:
    return {name.replace(" ", ""): cell for name, cell in _cells(visit.context.catalog[EVENTS].columns, event).items()}


urlpatterns = [path(links.OBJECT, summary), path(f"{links.OBJECT}yaml", yaml)]
