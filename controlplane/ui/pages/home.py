"""The first page: a catalogue of the kinds that the person may create, and the objects that they have."""

import hashlib
import time
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.urls import path

from controlplane.ui import links, navigation, readiness
from controlplane.ui.editing.schemas import schema_of
from controlplane.ui.visit import Visit, page
from resources.machinery.meta import Object, key_of
from resources.registry.resource import Resource
from resources.storage import browsing

KINDS_ON_PAGE, MOST_OF_A_KIND, MOST_OBJECTS = 12, 10, 50
_FRESH_SECONDS = 60  # after which the objects are drawn again though none has changed, since they show ages


@page("GET")
def home(visit: Visit) -> HttpResponse:
    kinds = sorted(links.kinds(visit.context.catalog).values(), key=lambda kind: (kind.kind.kind, kind.name.group))
    listable = {kind: where for kind in kinds if kind.definition and (where := visit.scope.where("list", kind))}
    # Read before the objects, so that a write in between is drawn twice rather than never.
    changes = [(browsing.last_change(visit.plane.store, kind.storage_name), where) for kind, where in listable.items()]
    seen = hashlib.sha256(repr((changes, time.time() // _FRESH_SECONDS)).encode()).hexdigest()[:16]
    if visit.is_partial and seen == visit.request.GET.get("seen"):
        return HttpResponse(status=204)
    objects = _objects(visit, listable)
    if visit.is_partial:
        return visit.render("_home_objects.html", seen=seen, **objects)
    creatable = [kind for kind in kinds if "create" in kind.verbs and visit.scope.where("create", kind)]
    custom, text = [kind for kind in creatable if kind.definition], visit.request.GET.get("q", "").strip()
    found = [kind for kind in custom if text.lower() in f"{kind.kind.kind.lower()} {kind.name.group_resource}"]
    # Definitions are large, so only those of this page are read.
    shown = Paginator(found, KINDS_ON_PAGE).get_page(visit.request.GET.get("page"))
    return visit.render(
        "home.html",
        **objects,
        seen=seen,
        cards=[_card(kind, kind in listable) for kind in shown],
        shown=shown,
        text=text,
        searchable=text or len(custom) > KINDS_ON_PAGE,
        built_in=[
            navigation.Link(kind.kind.kind, links.to_kind(kind.name, "new"))
            for kind in creatable
            if navigation.is_everyday(visit.context, kind)
        ],
        may_list=bool(listable),
        controllers_fault=visit.plane.manager.monitor.fault(),
    )


def _card(kind: Resource, may_list: bool) -> dict[str, Any]:
    return {
        "kind": kind.kind.kind,
        "group": kind.name.group,
        "description": schema_of(kind).get("description", "").partition("\n\n")[0],
        "new": links.to_kind(kind.name, "new"),
        "list": may_list and links.to_kind(kind.name),
    }


def _objects(visit: Visit, listable: dict[Resource, list[str]]) -> dict[str, Any]:
    """They are read as stored, so that a conversion webhook that is down cannot take the first page with it."""
    store, rows, longer = visit.plane.store, list[dict[str, Any]](), []
    for kind, where in listable.items():
        search = browsing.Search(kind.storage_name, among=tuple(where))
        room = min(MOST_OF_A_KIND, MOST_OBJECTS - len(rows))
        if total := browsing.count(store, search):
            rows += (_row(visit, kind, row.parse()) for row in browsing.page(store, search, room))
        if total > room:
            longer.append({"kind": kind.kind.kind, "total": total, "url": links.to_kind(kind.name)})
    return {"rows": rows, "longer": longer}


def _row(visit: Visit, kind: Resource, obj: Object) -> dict[str, Any]:
    key = key_of(obj)
    return {
        "key": key,
        "uid": obj["metadata"]["uid"],
        "kind": kind.kind,
        "url": visit.may("get", kind, key) and links.to_object(kind.name, key),
        "state": readiness.state_of(kind, obj),
        "created": obj["metadata"]["creationTimestamp"],
    }


urlpatterns = [path("", home)]
