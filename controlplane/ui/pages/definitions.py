"""The definitions of custom kinds, and their schemas."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.targets import Target
from controlplane.ui import links, outline
from controlplane.ui.visit import Visit, page
from resources.machinery import meta
from resources.machinery.conditions import find_condition
from resources.machinery.errors import NotFound
from resources.machinery.field import show
from resources.machinery.meta import Object, dig
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, ObjectKey
from resources.storage.query import Query

_PAGE = 50
_STORED = CUSTOM_RESOURCE_DEFINITIONS.group_resource
_TROUBLE_IF_FALSE = ("Established", "NamesAccepted", "KubernetesAPIApprovalPolicyConformant")


@page("GET")
def index(visit: Visit) -> HttpResponse:
    every = Target(visit.context.catalog[CUSTOM_RESOURCE_DEFINITIONS], ObjectKey("", ""))
    visit.context.require(every.access("list"))
    text = visit.request.GET.get("q", "").strip()
    # Definitions are large, so only those of this page are read.
    names = sorted(key.name for _, key in visit.client.keys(Query(_STORED, "")) if text.lower() in key.name)
    shown = Paginator(names, _PAGE).get_page(visit.request.GET.get("page"))
    rows = [_summary(visit, found.object) for name in shown for found in visit.client.select(Query(_STORED, "", name))]
    new = links.to_kind(every.resource.name, "new") if visit.may("create", *every) else ""
    return visit.render("definitions.html", rows=rows, shown=shown, text=text, new=new)


@page("GET")
def detail(visit: Visit, name: str) -> HttpResponse:
    target, asked = visit.target(_STORED, "-", name), visit.request.GET
    definition = visit.client.get(target.resource.name, target.key)
    version = _version(definition, asked.get("version", ""))
    schema, text = dig(version, "schema", "openAPIV3Schema") or {}, asked.get("q", "").strip()
    field = outline.branch(schema, asked.getlist("field"))
    if visit.is_partial:
        return visit.render("_outline.html", parent=field, version=version)
    matches = outline.search(schema, text) if text else []
    conditions = [
        each | {"is_well": (each["status"] == "True") == (each["type"] in _TROUBLE_IF_FALSE)}
        for each in dig(definition, "status", "conditions") or ()
    ]
    return visit.render(
        "definition.html",
        section=links.to_page("definitions"),
        definition=_summary(visit, definition),
        reference=target.reference,
        may_edit=visit.may("update", *target),
        may_delete=visit.may("delete", *target),
        conditions=conditions,
        version=version,
        branch=field,
        text=text,
        matches=matches[: outline.MOST_FIELDS],
        match_count=len(matches),
    )


def _version(definition: Object, name: str) -> Object:
    """By default, the one that is stored."""
    versions: list[Object] = definition["spec"]["versions"]
    for version in versions:
        if version["name"] == name or (version["storage"] and not name):
            return version
    raise NotFound(f"The definition has no version {show(name)}.")


def _summary(visit: Visit, definition: Object) -> Object:
    name = definition["metadata"]["name"]
    resource = visit.context.catalog.for_storage(name)
    is_served = any(version["served"] for version in definition["spec"]["versions"])
    return {
        "name": name,
        "spec": definition["spec"],
        "created": definition["metadata"]["creationTimestamp"],
        "terminating": meta.is_terminating(definition),
        "established": dig(find_condition(definition, "Established"), "status") == "True",
        "objects": links.to_kind(resource.name)
        if resource and is_served and visit.scope.where("list", resource)
        else "",
    }


urlpatterns = [path("definitions", index), path("definitions/<name>", detail)]
