"""The names that a form's picker offers: those of one kind's objects, if the person may list them."""

from django.http import HttpResponse, JsonResponse
from django.urls import path

from controlplane.ui.visit import Visit, page
from resources.machinery import syntax
from resources.machinery.names import NAMESPACES, ObjectKey
from resources.registry.resource import Resource
from resources.storage.query import Query

_MOST_NAMES = 500


@page("GET")
def names(visit: Visit) -> HttpResponse:
    found = {name for resource in _referred(visit) for name in _names(visit, resource)}
    return JsonResponse({"names": sorted(found)[:_MOST_NAMES]})


def _referred(visit: Visit) -> list[Resource]:
    """`resource` is exact. `kind` may come from a field's name, and a group narrows it down."""
    asked = visit.request.GET
    kind = asked.get("kind", "").lower()
    group = asked.get("group") or asked.get("apiGroup") or asked.get("apiVersion", "").rpartition("/")[0]
    matching = {
        resource.storage_name: resource
        for resource in visit.context.catalog
        if resource.name.group_resource == asked.get("resource")
        or (resource.kind.kind.lower() == kind and group in ("", resource.name.group))
    }
    return [resource for resource in matching.values() if "list" in resource.verbs]


def _names(visit: Visit, resource: Resource) -> list[str]:
    if resource.name == NAMESPACES:
        return visit.namespaces
    namespace = visit.request.GET.get("in", "") if resource.namespaced else ""
    if (resource.namespaced and syntax.dns_label(namespace)) or not visit.may(
        "list", resource, ObjectKey(namespace, "")
    ):
        return []
    return [key.name for _, key in visit.client.keys(Query(resource.storage_name, namespace), _MOST_NAMES)]


urlpatterns = [path("names", names)]
