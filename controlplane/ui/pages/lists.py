"""The list of any kind: its table, with search, a label filter, sorting, paging and live updates."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse
from django.urls import path

from controlplane.ui import links, navigation, paging, readiness
from controlplane.ui.scope import Scope
from controlplane.ui.visit import Visit, page
from resources.kinds.core.events import LAST_SEEN
from resources.machinery import meta
from resources.machinery.errors import BadRequest
from resources.machinery.meta import Object
from resources.machinery.names import EVENTS, ObjectKey
from resources.machinery.selectors import Selector, parse_labels
from resources.registry import codec
from resources.registry.access import Access
from resources.registry.columns import NAME, Column
from resources.registry.resource import Resource
from resources.storage import browsing, reads

_FRESH_SECONDS = 60  # after which a table is drawn again though nothing has changed, since it shows ages
_MOST_KEPT = 200
_FILTERS, _ORDER, _PLACE = ("q", "labels"), ("sort", "descending"), ("after", "before", "page")
_STATE_COLUMNS = ("Status", "Phase", "State", "Ready", "Type")


class ListForm(forms.Form):
    q = forms.CharField(required=False, max_length=320)
    labels = forms.CharField(required=False, max_length=500)
    sort = forms.CharField(required=False)
    descending = forms.BooleanField(required=False)
    after = forms.CharField(required=False, strip=False)
    before = forms.CharField(required=False, strip=False)
    page = forms.IntegerField(required=False, min_value=1)
    seen = forms.IntegerField(required=False)  # the kind's last change when the table was drawn
    drawn = forms.IntegerField(required=False)  # and the time

    def clean_labels(self) -> Selector:
        try:
            return parse_labels(self.cleaned_data["labels"])
        except BadRequest as error:
            raise forms.ValidationError(error.message) from None


@dataclass
class Listing:
    visit: Visit
    resource: Resource
    namespaces: list[str]
    form: ListForm

    def __post_init__(self) -> None:
        self.form.full_clean()
        self.given = self.form.cleaned_data  # without what is malformed
        self.columns = [
            each
            for each in self.resource.columns
            if not each.priority and (each.name, each.format) != (NAME.name, NAME.format)
        ]
        self.default_sort = LAST_SEEN.name if self.resource.name == EVENTS else NAME.name

    def url(self, kept: tuple[str, ...], **added: Any) -> str:
        query = {name: value for name in kept if (value := self.form.data.get(name))}
        return f"{self.visit.path}?{urlencode(query | added)}".removesuffix("?")

    def table(self) -> dict[str, Any]:
        if any(name in self.form.errors for name in _FILTERS):
            return {"faulty": True}
        given, descending = self.given, self.given["descending"]
        search = browsing.Search(self.resource.storage_name, "", given["q"], given["labels"], tuple(self.namespaces))
        sort = given.get("sort") or self.default_sort
        wanted = next((column for column in self.columns if column.name == sort), None)
        by_column = wanted and paging.by_column(
            self.visit.plane.store, self.resource, search, wanted, descending=descending, number=given.get("page") or 1
        )
        found = by_column or paging.by_name(
            self.visit.plane.store,
            self.resource,
            search,
            descending=descending,
            after=given.get("after", ""),
            before=given.get("before", ""),
        )
        rows = list(map(self._row, found.objects))
        kept = list(map(self._row, self._ticked(besides={row["path"] for row in rows})))
        return {
            "headings": list(self._headings(wanted if by_column else None)),
            "rows": rows,
            "kept": kept,
            "total": browsing.count(self.visit.plane.store, search),
            "deletable": any(row["deletable"] for row in rows + kept),
            "filtered": bool(search.text or search.labels),
            "unsorted": None if by_column else wanted,
            "previous": found.previous and self.url(_FILTERS + _ORDER, **found.previous),
            "next": found.next and self.url(_FILTERS + _ORDER, **found.next),
        }

    def _ticked(self, besides: set[str]) -> list[Object]:
        """What is selected stays in view when a live update pushes it off the page."""
        paths = sorted(set(self.visit.request.GET.getlist("ticked")) - besides)[:_MOST_KEPT]
        keys = (ObjectKey.parse(path) for path in paths if path.isprintable())
        listable = (key for key in keys if self.namespaces == [""] or key.namespace in self.namespaces)
        rows = (reads.get(self.visit.plane.store, self.resource.storage_name, key) for key in listable)
        return codec.decode_all(self.resource, [row for row in rows if row])

    def _headings(self, sorted_by: Column | None) -> Iterator[dict[str, Any]]:
        direction = "descending" if self.given["descending"] else "ascending"
        for column in (None, *self.columns):
            order = direction if column is sorted_by else ""
            name = (column or NAME).name
            asked = ({} if name == self.default_sort else {"sort": name}) | (
                {"descending": "1"} if order == "ascending" else {}
            )
            yield {"column": column or NAME, "order": order, "url": self.url(_FILTERS, **asked)}

    def _row(self, obj: Object) -> dict[str, Any]:
        key, resource = meta.key_of(obj), self.resource
        readable = self.visit.may("get", resource, key)  # which the preview of a deletion takes too
        cells = [_cell(column, obj) for column in self.columns]
        return {
            "key": key,
            "path": str(key),
            "uid": obj["metadata"]["uid"],
            "url": readable and links.to_object(resource.name, key),
            "deletable": readable and "delete" in resource.verbs and self.visit.may("delete", resource, key),
            "terminating": meta.is_terminating(obj) and ("Terminating", "warn") not in cells,
            "cells": cells,
            "labels": [f"{name}={value}" for name, value in meta.labels(obj).items()],
        }


def _cell(column: Column, obj: Object) -> tuple[str, str]:
    """Its text, and its tone if it is a state."""
    value = column.cell(obj)
    text = "" if value in (None, "<none>") else str(value).lower() if isinstance(value, bool) else str(value)
    return text, readiness.TONE_OF.get(text, "") if column.name in _STATE_COLUMNS else ""


@page("GET")
def listing(visit: Visit, resource: str) -> HttpResponse:
    kind = visit.resource(resource)
    namespaces = visit.scope.where("list", kind)
    if not namespaces:
        return _refuse(visit, kind)
    shown = Listing(visit, kind, namespaces, ListForm(visit.request.GET))
    # Read before the rows, so that a write in between is drawn twice rather than never.
    revision, now = browsing.last_change(visit.plane.store, kind.storage_name), int(time.time())
    unchanged = shown.given.get("seen") == revision and now - (shown.given.get("drawn") or 0) < _FRESH_SECONDS
    if visit.is_partial and unchanged:
        return HttpResponse(status=204)
    with ExitStack() as uses:
        for namespace in namespaces:
            uses.enter_context(visit.audited(Access.to("list", kind.name, ObjectKey(namespace, ""))))
        table = shown.table()
    return visit.render(
        "_list_table.html" if visit.is_partial else "list.html",
        **table,
        resource=kind,
        title=navigation.titles(visit.context)[kind.name.group_resource],
        form=shown.form,
        address=links.to_kind(kind.name),
        creatable="create" in kind.verbs
        and visit.scope.where("create", kind)
        and not (kind.namespaced and visit.scope.is_missing),
        spans_namespaces=kind.namespaced and not visit.namespace,
        restricted=namespaces != [""],
        switch_to=shown.url(_FILTERS + _ORDER),
        unfiltered=shown.url(_ORDER),
        poll=shown.url(_FILTERS + _ORDER + _PLACE, seen=revision, drawn=now),
        most_sorted=paging.SORTED_OBJECTS,
    )


def _refuse(visit: Visit, kind: Resource) -> HttpResponse:
    """The page says where the person may list the kind, if there is any such place."""
    elsewhere = Scope(visit.context, "").where("list", kind)
    if elsewhere and not visit.is_partial:
        offers = [(name, links.moved(visit.path, name)) for name in elsewhere]
        return visit.render("list_elsewhere.html", resource=kind, elsewhere=offers)
    access = Access.to("list", kind.name, ObjectKey(visit.namespace if kind.namespaced else "", ""))
    with visit.audited(access):
        raise access.refusal(visit.context.user)


urlpatterns = [path(links.KIND, listing)]
