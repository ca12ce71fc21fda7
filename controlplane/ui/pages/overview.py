"""The overview: what exists, what needs attention, and what has changed. It shows only what the person may list."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle import past
from controlplane.models import FailingKey
from controlplane.ui import links, navigation
from controlplane.ui.visit import Visit, page
from resources.machinery import meta
from resources.machinery.names import NAMESPACES, POD_DISRUPTION_BUDGETS, ObjectKey
from resources.registry.delete import deletion_began
from resources.registry.resource import Resource
from resources.storage import history, inventory, reads, retention
from resources.storage.query import Query
from resources.storage.rows import ChangeType

SHOWN = 8  # rows in a card
_CHANGES_READ, _REVISIONS_SEARCHED = 100, 20_000
_VERBS = {
    ChangeType.ADDED: ("Created", "good"),
    ChangeType.MODIFIED: ("Changed", ""),
    ChangeType.DELETED: ("Deleted", "bad"),
}

# Given a stored resource and a namespace, the kind, if the person may list it there.
Listable = Callable[[str, str], Resource | None]


class Excerpt(NamedTuple):
    rows: list[Any]
    total: int

    @property
    def rest(self) -> int:
        return self.total - len(self.rows)


@page("GET")
def overview(visit: Visit) -> HttpResponse:
    kinds = links.kinds(visit.context.catalog)
    listable = cache(partial(_listable, visit, kinds))
    return visit.render(
        "overview.html",
        **_counts(visit, listable),
        terminating=_terminating(visit, listable),
        budgets=_exhausted_budgets(visit, listable),
        controllers_fault=visit.plane.manager.monitor.fault(),
        failing=_failing(visit),
        changes=list(islice(_changes(visit, kinds), SHOWN)),
        restorable=_restorable(visit),
    )


def _listable(visit: Visit, kinds: dict[str, Resource], stored: str, namespace: str) -> Resource | None:
    resource = kinds.get(stored)
    return resource if resource and visit.may("list", resource, ObjectKey(namespace, "")) else None


def _counts(visit: Visit, listable: Listable) -> dict[str, Any]:
    by_kind, by_namespace = Counter[Resource](), Counter[str]()
    for namespace, stored, count in inventory.counts(visit.plane.store, visit.namespace or None):
        if resource := listable(stored, namespace):
            by_kind[resource] += count
            if namespace:
                by_namespace[namespace] += count
    return {
        "objects": by_kind.total(),
        "kinds": [
            (navigation.Link(resource.kind.kind, links.to_kind(resource.name), resource.name.group), count)
            for resource, count in sorted(by_kind.items(), key=lambda item: item[0].kind.kind)
        ],
        "namespaces": Excerpt(by_namespace.most_common(SHOWN), len(by_namespace)),
    }


def _terminating(visit: Visit, listable: Listable) -> Excerpt:
    itself = NAMESPACES.group_resource, ObjectKey("", visit.namespace)
    found = [
        (resource, key)
        for stored, key in inventory.terminating(visit.plane.store)
        if visit.namespace in ("", key.namespace) or (stored, key) == itself
        if (resource := listable(stored, key.namespace))
    ]
    rows = []
    for resource, key in found[:SHOWN]:
        if (row := reads.get(visit.plane.store, resource.storage_name, key)) and meta.is_terminating(
            obj := row.parse()
        ):
            due = meta.parse_timestamp(obj["metadata"]["deletionTimestamp"])
            waiting = {"since": deletion_began(obj["metadata"]).timestamp(), "overdue": due <= meta.now()}
            rows.append(_named(visit, resource, key) | waiting | {"finalizers": meta.finalizers(obj)})
    return Excerpt(sorted(rows, key=lambda row: row["since"]), len(found))


def _exhausted_budgets(visit: Visit, listable: Listable) -> Excerpt | None:
    """None for a person who may list no budgets."""
    stored, rows = POD_DISRUPTION_BUDGETS.group_resource, []
    for row in reads.select(visit.plane.store, Query(stored, visit.namespace or None)):
        if resource := listable(stored, row.key.namespace):
            status = row.parse().get("status", {})
            if not status.get("disruptionsAllowed"):
                rows.append(_named(visit, resource, row.key) | {"status": status})
    rows.sort(key=lambda row: (not row["status"].get("expectedPods"), row["key"]))
    return Excerpt(rows[:SHOWN], len(rows)) if rows or listable(stored, visit.namespace) else None


def _failing(visit: Visit) -> Excerpt | None:
    """A controller's error may name anything, so these are for cluster administrators."""
    if not visit.context.allows(navigation.EVERYTHING):
        return None
    keys = visit.plane.store.rows(FailingKey).order_by("-failures", "controller", "namespace", "name")
    if visit.namespace:
        keys = keys.filter(namespace=visit.namespace) | keys.filter(namespace="", name=visit.namespace)
    return Excerpt(list(keys[:SHOWN]), keys.count())


def _changes(visit: Visit, kinds: dict[str, Resource]) -> Iterator[dict[str, Any]]:
    """Only the latest change to each object, so that a busy one does not hide the rest."""
    if visit.namespace:
        entries = history.recent_changes_in(
            visit.plane.store, visit.namespace, _CHANGES_READ, reads.revision(visit.plane.store) - _REVISIONS_SEARCHED
        )
    else:
        entries = history.recent_changes(visit.plane.store, _CHANGES_READ)
    seen = set()
    for entry in entries:
        if entry.uid not in seen and (resource := kinds.get(entry.resource)) and past.may_see(visit.context, entry):
            seen.add(entry.uid)
            verb, tone = _VERBS[entry.type]
            change = {"verb": verb, "tone": tone, "user": entry.username, "time": entry.row.time}
            gone = {"url": links.to_page("deleted")} if entry.type == ChangeType.DELETED else {}
            yield _named(visit, resource, entry.key, "history") | change | gone


def _restorable(visit: Visit) -> dict[str, Any] | None:
    """None for a person who may see no history here, since it tells how busy a namespace is."""
    kinds = links.kinds(visit.context.catalog).values()
    if not any(visit.may("history", kind, ObjectKey(visit.namespace, "")) for kind in kinds if kind.namespaced):
        return None
    most = visit.plane.config.history_seconds
    seconds = retention.window(visit.plane.store, visit.namespace or None, most)
    return {"since": time.time() - seconds, "shortened": seconds < most}


def _named(visit: Visit, resource: Resource, key: ObjectKey, tab: str = "") -> dict[str, Any]:
    url = visit.may("get", resource, key) and links.to_object(resource.name, key, tab)
    return {"kind": resource.kind.kind, "key": key, "url": url}


urlpatterns = [path("overview", overview)]
