"""What the pages about one object share: its heading with the tabs, and reading it with a Secret's values hidden."""

from typing import Any

from django.http import HttpResponse

from controlplane.lifecycle import past
from controlplane.lifecycle.history_diff import without_values
from controlplane.lifecycle.targets import Target
from controlplane.ui import links, navigation, readiness
from controlplane.ui.visit import Visit
from resources.kinds.protection import is_protected
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS


def read(visit: Visit, target: Target, *, reveal: bool = False) -> Object | None:
    resource, key = target
    if reveal:
        with visit.audited(target.access("get")):
            return visit.client.get(resource.name, key)
    found = visit.client.get_or_none(resource.name, key)
    return without_values(found) if found and resource.name == SECRETS else found


def render(
    visit: Visit, template: str, target: Target, obj: Object | None, status: int = 200, **values: Any
) -> HttpResponse:
    """`obj` is None for an object that is gone."""
    resource, key = target
    listed = visit.may("list", resource, key._replace(name=""))
    actions = [(name, each.hook) for name, each in resource.subresources.items() if each.hook]
    heading = {
        "target": target,
        "object": obj,
        "kind_title": navigation.titles(visit.context)[resource.name.group_resource],
        "address": links.to_object(resource.name, key),
        "list_address": links.to_kind(resource.name, namespace=key.namespace) if listed else "",
        "is_secret": resource.name == SECRETS,
        "terminating": obj and meta.is_terminating(obj),
        "state": obj and readiness.state_of(resource, obj),
        "protected": obj and is_protected(obj),
        "may": {verb: verb in resource.verbs and visit.may(verb, resource, key) for verb in ("update", "delete")},
        "actions": [
            {"name": name, "label": name.replace("-", " ").capitalize(), "description": hook.description}
            for name, hook in actions
            if visit.may("create", resource, key, name)
        ],
        "may_look_back": all(visit.may(verb, resource, key) for verb in past.VERBS),
    }
    return visit.render(f"object/{template}", status, section=links.to_kind(resource.name), **heading, **values)
