"""One object: its summary and its YAML. A POST to either shows a Secret's values."""

import hashlib
from base64 import b64decode
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

import orjson
from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.targets import Target
from controlplane.lifecycle.why import why
from controlplane.lifecycle.why.inquiry import Inquiry, Subject
from controlplane.ui import graph, links, object_tabs
from controlplane.ui.finalizers import finalizers_of
from controlplane.ui.relations import MOST_SEARCHED, Relations
from controlplane.ui.visit import Visit, page
from resources.kinds.core.events import last_seen
from resources.machinery import meta
from resources.machinery.documents import write_yaml
from resources.machinery.errors import Forbidden, NotFound
from resources.machinery.meta import Object
from resources.machinery.names import CONFIG_MAPS, EVENTS, SECRETS, ObjectKey
from resources.registry.columns import Column
from resources.storage.query import Query, field_value

MOST_ROWS = 100  # of owners, conditions or finalizers; the YAML has them all
MOST_EVENTS, MOST_EVENTS_READ = 20, 1000
_BLANK = (None, "", "<none>", "<unset>")
_SHOWN_ELSEWHERE = ("Name", "Age", "Created At")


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
    values = _explained(visit, target, obj) if meta.is_terminating(obj) else {}
    if "seen" in values and values["seen"] == visit.request.GET.get("seen"):
        return HttpResponse(status=204)
    values |= _details(visit, target, obj) | _related(visit, Subject(target, obj))
    values |= {"data": _data(target, obj, reveal), "events": _events(visit, target, obj), "revealed": reveal}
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


def _explained(visit: Visit, target: Target, obj: Object) -> dict[str, Any]:
    tree, metadata = why(visit.context, target), obj["metadata"]
    seen = hashlib.sha256(orjson.dumps([tree, metadata["resourceVersion"]])).hexdigest()[:16]
    return {"why": tree, "seen": seen, "news": urlencode({"uid": metadata["uid"], "seen": seen})}


def _cells(columns: Sequence[Column], obj: Object) -> dict[str, Any]:
    return {column.name: column.cell(obj) for column in columns}


def _details(visit: Visit, target: Target, obj: Object) -> dict[str, Any]:
    columns = [column for column in target.resource.columns if column.name not in _SHOWN_ELSEWHERE]
    conditions = meta.dig(obj, "status", "conditions")
    conditions = [each for each in conditions if isinstance(each, dict)] if isinstance(conditions, list) else []
    finalizers = finalizers_of(target, obj)[:MOST_ROWS]
    return {
        "facts": [(name, cell) for name, cell in _cells(columns, obj).items() if cell not in _BLANK],
        "labels": sorted(meta.labels(obj).items()),
        "annotations": sorted(meta.annotations(obj).items()),
        "conditions": conditions[:MOST_ROWS],
        "finalizers": [(each, visit.context.allows(each.removal(target))) for each in finalizers],
    }


def _related(visit: Visit, subject: Subject) -> dict[str, Any]:
    relations = Relations(Inquiry(visit.context), subject)
    return {
        "owners": [relations.owner(subject, each)[0] for each in meta.owner_references(subject.object)[:MOST_ROWS]],
        "drawings": graph.drawings(relations),
        "box_height": graph.HEIGHT,
        "pods_searched": relations.partly_searched and MOST_SEARCHED,
    }


def _data(target: Target, obj: Object, revealed: bool) -> list[tuple[str, str]]:
    if target.resource.name not in (CONFIG_MAPS, SECRETS):
        return []
    entries = sorted((obj.get("data") or {}).items())
    if target.resource.name == SECRETS and revealed:
        return [(key, b64decode(value or "").decode(errors="replace")) for key, value in entries]
    return entries


def _events(visit: Visit, target: Target, obj: Object) -> list[dict[str, Any]] | None:
    """Newest first, or None if the person may not list them."""
    events, namespace = visit.context.catalog[EVENTS], target.key.namespace or "default"
    if not visit.may("list", events, ObjectKey(namespace, "")):
        return None
    query = Query(events.storage_name, namespace, terms=(field_value("involvedObject.uid", obj["metadata"]["uid"]),))
    found = sorted(
        visit.client.select(query, MOST_EVENTS_READ), key=lambda each: (last_seen(each.object), each.time), reverse=True
    )
    return [
        {name.replace(" ", ""): cell for name, cell in _cells(events.columns, each.object).items()}
        for each in found[:MOST_EVENTS]
    ]


urlpatterns = [path(links.OBJECT, summary), path(f"{links.OBJECT}yaml", yaml)]
