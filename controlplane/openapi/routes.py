"""The operations on a resource, in a form that belongs to neither version of OpenAPI."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from controlplane.openapi.parameters import DELETE, LIST, WATCH, WRITE
from resources.machinery.gates import Gate
from resources.machinery.names import GroupVersionKind, GroupVersionResource
from resources.schema.types import META

REPLY_TYPES = ("application/json", "application/yaml")
STATUS = f"{META}Status"
_APPLY_TYPE = "application/apply-patch+yaml"


class Endpoint(NamedTuple):
    """A resource or one of its subresources."""

    subresource: str
    kind: GroupVersionKind
    schema: str  # a name among the document's schemas
    verbs: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ResourceApi:
    """All that a resource's routes depend on. Equal values give equal routes."""

    name: GroupVersionResource
    namespaced: bool
    main: Endpoint
    subresources: tuple[Endpoint, ...] = ()
    list_schema: str
    patch_types: tuple[str, ...]
    return_deleted_object: bool = False
    custom: bool = False


@dataclass(frozen=True, kw_only=True)
class Operation:
    path: str
    method: str
    id: str
    tag: str
    description: str
    query: tuple[str, ...] = ()
    body: str = ""  # the name of a schema, as `reply` is
    body_required: bool = False
    consumes: tuple[str, ...] = ("*/*",)
    reply: str
    produces: tuple[str, ...] = REPLY_TYPES
    codes: tuple[int, ...] = (200,)
    action: str = ""
    kind: GroupVersionKind | None = None


class _Verb(NamedTuple):
    method: str
    action: str
    word: str  # starts the operationId
    sentence: str
    query: tuple[str, ...]
    codes: tuple[int, ...]


_VERBS = {
    "list": _Verb("get", "list", "list", "List or watch {kind} objects", LIST + WATCH, (200,)),
    "create": _Verb("post", "post", "create", "Create {one}", WRITE, (200, 201, 202)),
    "deletecollection": _Verb(
        "delete", "deletecollection", "delete", "Delete the {kind} objects that match", LIST + DELETE, (200,)
    ),
    "get": _Verb("get", "get", "read", "Read {one}", (), (200,)),
    "update": _Verb("put", "put", "replace", "Replace {one}", WRITE, (200, 201)),
    "delete": _Verb("delete", "delete", "delete", "Delete {one}", DELETE, (200, 202)),
    "patch": _Verb("patch", "patch", "patch", "Change part of {one}", (*WRITE, "force"), (200, 201)),
}
# Kubernetes describes the routes of custom kinds apart from the others, and generated clients show the differences.
_CUSTOM_VERBS = _VERBS | {
    "deletecollection": _VERBS["deletecollection"]._replace(query=LIST + WATCH),
    "get": _VERBS["get"]._replace(query=("resourceVersion",)),
    "patch": _VERBS["patch"]._replace(codes=(200,)),
}
_ON_COLLECTION = ("list", "create", "deletecollection")
# A vowel sound: a vowel not read as "you" or "one", a silent h, or an initial whose own name starts with a vowel.
_TAKES_AN = re.compile(r"[AI]|E(?!u)|O(?!ne)|U(?![A-Z]|ni|s[aeu]|ti|r[il])|Ho(?:ur|nest|nor)|[FHLMNRSX][A-Z0-9]")


def with_article(kind: str) -> str:
    return f"{'an' if _TAKES_AN.match(kind) else 'a'} {kind}"


def prefix(group: str, version: str) -> str:
    """Where a group version is served, with no slash at either end."""
    return f"apis/{group}/{version}" if group else f"api/{version}"


def discovery(group: str, version: str) -> Operation:
    return Operation(
        path=f"/{prefix(group, version)}/",
        method="get",
        id=f"get{_group_word(group)}{_word(version)}APIResources",
        tag=_tag(group, version),
        description="List the resources of this group version.",
        reply=f"{META}APIResourceList",
    )


def operations(api: ResourceApi, gates_off: frozenset[Gate]) -> Iterator[Operation]:
    if api.namespaced and "list" in api.main.verbs:
        yield _operation(api, api.main, "list", gates_off, all_namespaces=True)
    for endpoint in (api.main, *api.subresources):
        yield from (_operation(api, endpoint, verb, gates_off) for verb in _VERBS if verb in endpoint.verbs)


def action(api: ResourceApi, endpoint: Endpoint, description: str, reply: str) -> Operation:
    """Its id starts with `run`, since `create` would give the action `backup` of Database the id of DatabaseBackup."""
    created = _operation(api, endpoint, "create", frozenset())
    return replace(
        created,
        id="run" + created.id.removeprefix("create"),
        description=description or f"Run the action {endpoint.subresource} on {with_article(api.main.kind.kind)}.",
        query=("dryRun",),
        reply=reply,
        produces=("application/json",),
        codes=(200,),
    )


def _operation(
    api: ResourceApi, endpoint: Endpoint, verb: str, gates_off: frozenset[Gate], all_namespaces: bool = False
) -> Operation:
    group, version, plural = api.name
    method, action, word, sentence, query, codes = (_CUSTOM_VERBS if api.custom else _VERBS)[verb]
    if Gate.SERVER_SIDE_FIELD_VALIDATION in gates_off:
        query = tuple(name for name in query if name != "fieldValidation")
    kind, subresource = api.main.kind.kind, endpoint.subresource
    in_namespace = api.namespaced and not all_namespaces
    steps = (
        prefix(group, version),
        "namespaces/{namespace}" if in_namespace else "",
        plural,
        "{name}" if subresource or verb not in _ON_COLLECTION else "",
        subresource,
    )
    words = (
        "Collection" if verb == "deletecollection" else "",
        "Namespaced" if in_namespace else "",
        kind + _word(subresource),
        "ForAllNamespaces" if all_namespaces else "",
    )
    one = f"the {subresource} subresource of {with_article(kind)}" if subresource else with_article(kind)
    body_types = REPLY_TYPES if api.custom else ("*/*",)
    return Operation(
        path="/" + "/".join(filter(None, steps)),
        method=method,
        id=word + _group_word(group) + _word(version) + _word("".join(words)),
        tag=_tag(group, version),
        description=sentence.format(kind=kind, one=one) + (" in all namespaces." if all_namespaces else "."),
        query=tuple(sorted(query)),
        body=_body(api, endpoint, verb),
        body_required=method in ("post", "put", "patch"),
        consumes=_patch_types(api.patch_types, gates_off) if verb == "patch" else body_types,
        reply=_reply(api, endpoint, verb),
        produces=(*REPLY_TYPES, "application/json;stream=watch") if verb == "list" else REPLY_TYPES,
        codes=codes,
        action=action,
        kind=endpoint.kind,
    )


def _patch_types(accepted: Iterable[str], gates_off: frozenset[Gate]) -> tuple[str, ...]:
    others = sorted(set(accepted) - {_APPLY_TYPE})
    return tuple(others) if Gate.SERVER_SIDE_APPLY in gates_off else (*others, _APPLY_TYPE)


def _body(api: ResourceApi, endpoint: Endpoint, verb: str) -> str:
    if verb == "delete" or (verb == "deletecollection" and not api.custom):
        return f"{META}DeleteOptions"
    return {"create": endpoint.schema, "update": endpoint.schema, "patch": f"{META}Patch"}.get(verb, "")


def _reply(api: ResourceApi, endpoint: Endpoint, verb: str) -> str:
    if verb == "deletecollection" or (verb == "delete" and not api.return_deleted_object):
        return STATUS
    return api.list_schema if verb == "list" else endpoint.schema


def _word(name: str) -> str:
    """`my-app.example.com` is `MyAppExampleCom`. An identifier cannot start with a digit, so that one is dropped."""
    return "".join(part[:1].upper() + part[1:] for part in re.split(r"^\d|[.-]", name))


def _group_word(group: str) -> str:
    return _word(group.removesuffix(".k8s.io") or "core")


def _tag(group: str, version: str) -> str:
    return "_".join(word[:1].lower() + word[1:] for word in (_group_word(group), _word(version)))
