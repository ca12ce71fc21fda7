"""One viewset serves every resource. It turns a request into a call of a verb, and the outcome into a reply."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from typing import Any, TypeVar, cast

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import re_path
from django.utils.functional import cached_property
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSetMixin

from controlplane.api import forms, lists, renderers
from controlplane.api.base import KubernetesView
from controlplane.api.forms import Form
from controlplane.api.middleware import in_context
from controlplane.api.negotiation import media_type_of
from controlplane.api.parsers import OBJECT_PARSERS, PATCH_PARSERS, TEXT_PARSERS, read_document
from controlplane.api.watch import WatchResponse, open_watch
from controlplane.auth.authentication import Credentials
from controlplane.auth.permissions import Permit
from resources.concurrency.event_loop import CHEAP_BYTES, off_loop, try_on_loop
from resources.machinery import syntax
from resources.machinery.documents import Document
from resources.machinery.errors import (
    BadRequest,
    Expired,
    MethodNotAllowed,
    NotAcceptable,
    NotFound,
    about,
)
from resources.machinery.field import show
from resources.machinery.gates import Gate
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind, GroupVersionResource, ObjectKey
from resources.machinery.selectors import Operator, Requirement, Selector, parse_fields
from resources.registry import actions, codec
from resources.registry.access import Access
from resources.registry.call import Call
from resources.registry.columns import CREATED_AT, NAME
from resources.registry.create import create
from resources.registry.delete import delete, delete_collection
from resources.registry.execution import execute
from resources.registry.list import Page, get_row, list_page
from resources.registry.options import DeleteOptions, ListOptions, PatchType, WriteOptions
from resources.registry.patch import patch
from resources.registry.resource import ActionHook, Resource, Subresource
from resources.registry.scale import SCALE, SCALE_COLUMNS
from resources.registry.selection import Selection
from resources.registry.update import Updated, update
from resources.schema.base import WrongShape
from resources.schema.builtin import for_kind
from resources.storage.transaction import Transaction

T = TypeVar("T")

DELETE_OPTIONS = GroupVersionKind("meta.k8s.io", "v1", "DeleteOptions")
_NEED_CONTAINERS = {
    "pods": ("attach", "exec", "log", "portforward", "proxy"),
    "nodes": ("proxy",),
    "services": ("proxy",),
}
_COLLECTION_VERBS = {"GET": "list", "POST": "create", "DELETE": "deletecollection"}
_OBJECT_VERBS = {"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}


class ResourceViewSet(ViewSetMixin, KubernetesView):
    forms = forms.FORMS

    resource: Resource
    subresource: Subresource | None
    key: ObjectKey

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        """A request leaves the event loop at once if it can be seen not to be cheap, as `event_loop` defines that."""
        deletes_many = request.method == "DELETE" and "name" not in kwargs
        if deletes_many or not _has_cheap_body(request):
            response = off_loop(partial(super().dispatch, request, *args, **kwargs))
        else:
            response = super().dispatch(request, *args, **kwargs)
        if not isinstance(response, Response):
            # DRF's objects refer to each other, and so would keep the body until the next garbage collection.
            self.request.parser_context.clear()
            vars(self).clear()
        return response

    def access(self) -> Access:
        path, method = self.kwargs, self.request.method or ""
        key = ObjectKey(path.get("namespace", ""), path.get("name", ""))
        verb = (_OBJECT_VERBS if key.name else _COLLECTION_VERBS).get(method) or _OBJECT_VERBS.get(
            method, method.lower()
        )
        if "watch" in path or (verb == "list" and self.parameters.flag("watch")):
            verb = "watch"
        access = Access.to(verb, self._resource_name(), key, path.get("subresource", ""))
        if verb in ("list", "watch") and not key.name and (fields := self.parameters.text("fieldSelector")):
            with contextlib.suppress(BadRequest):  # for the verb to refuse, once the caller is known
                access = access._replace(name=dict(parse_fields(fields).equalities()).get("metadata.name", ""))
        return access

    def _resource_name(self) -> GroupVersionResource:
        return GroupVersionResource(self.kwargs.get("group", ""), self.kwargs["version"], self.kwargs["resource"])

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.resource = self.context.catalog[self._resource_name()]
        if not self.resource.served:
            raise NotFound.route()
        if self.resource.warning:
            self.context.warn(self.resource.warning)
        self.key = ObjectKey(kwargs.get("namespace", ""), kwargs.get("name", ""))
        self.subresource = self._subresource(kwargs["subresource"]) if "subresource" in kwargs else None
        self._check_route(request)

    def list(self, request: Request, **path: str) -> HttpResponseBase:
        options = self.parameters.list_options()
        if options.watch or "watch" in path:
            return self._watch(options)
        options.validate()
        selection = self._selection(options)
        # Such a list is one indexed read of a bounded chunk, which is spliced. Any further chunk is read on a thread.
        is_current = not options.continue_token and options.resource_version in ("", "0")
        is_spliced = self.form is None and self._layout is lists.COMPACT
        run = try_on_loop if (selection.terms or selection.key) and is_current and is_spliced else off_loop
        return run(partial(self._list, selection, options))

    def _list(self, selection: Selection, options: ListOptions) -> HttpResponseBase:
        page = list_page(self.plane.store, selection, options, self.context.check_deadline)
        self.context.finished("storage")
        self.context.check_deadline()
        return self._list_reply(page)

    def retrieve(self, request: Request, **path: str) -> HttpResponseBase:
        if "watch" in path:
            return self._watch(self.parameters.list_options())
        if self.parameters.flag("export"):
            raise BadRequest("the parameter export is not supported")
        row = get_row(self.plane.store, self.resource, self.key, self.parameters.text("resourceVersion"))
        self.context.finished("storage")
        self.context.check_deadline()
        if self.form is None and self.subresource is None:
            return self._rendered(try_on_loop(lambda: codec.to_json(self.resource, [row])[0]))
        obj = try_on_loop(lambda: codec.decode(self.resource, row))
        projection = self.subresource and self.subresource.projection
        return self._reply(projection.read(obj) if projection else obj)

    def create(self, request: Request, **path: str) -> HttpResponse:
        if self.subresource and self.subresource.hook:
            return self._act(self.subresource.hook)
        document = self._document()
        return self._reply(self._execute(self._options("CreateOptions"), lambda call: create(call, document)), 201)

    def _act(self, hook: ActionHook) -> HttpResponse:
        self.request.parsers = TEXT_PARSERS
        body, options = self._document().value if self.request.stream else {}, self._options("CreateOptions")
        arguments = self._execute(options, lambda call: actions.admit(call, body))
        return self._rendered(
            actions.perform(self.context, self.resource, self.key, hook, arguments, bool(options.dry_run))
        )

    def update(self, request: Request, **path: str) -> HttpResponse:
        document = self._document()
        return self._updated(self._execute(self._options("UpdateOptions"), lambda call: update(call, document)))

    def partial_update(self, request: Request, **path: str) -> HttpResponse:
        refused = None if self.context.plane.gates.enabled(Gate.SERVER_SIDE_APPLY) else PatchType.APPLY
        request.parsers = [PATCH_PARSERS[each] for each in self.resource.patch_types if each is not refused]
        document, patch_type = self._document(), PatchType(media_type_of(request))
        options = self._options("PatchOptions", patch_type)
        return self._updated(self._execute(options, lambda call: patch(call, patch_type, document)))

    def destroy(self, request: Request, **path: str) -> HttpResponse:
        options = self._delete_options()
        deleted = self._execute(WriteOptions(dry_run=options.dry_run), lambda call: delete(call, options))
        accepted = options.orphan_dependents is False and not deleted.gone
        return self._reply(deleted.reply(self.resource), 202 if accepted else 200)

    def destroy_collection(self, request: Request, **path: str) -> HttpResponseBase:
        list_options = replace(self.parameters.list_options(), watch=False)
        list_options.validate()
        options = self._delete_options()
        if self._form:
            self._form.require(forms.METADATA_LIST)
        selection, first = self._selection(list_options), None
        while True:
            page = list_page(self.plane.store, selection, list_options, self.context.check_deadline)
            first = first or page
            try:
                self.plane.admission.validate_collection(self.context, self.resource, page, options)
                delete_collection(self.context, self.resource, page, options)
            except Expired:  # A long page is read in parts, and compaction has passed its snapshot meanwhile.
                if list_options.limit:  # A new list would select other objects.
                    raise
            else:
                return self._list_reply(first.while_it_lasts())

    def get_parsers(self) -> Any:
        return OBJECT_PARSERS

    @property
    def body_kind(self) -> GroupVersionKind:
        return DELETE_OPTIONS if self.request.method == "DELETE" else (self.subresource or self.resource).kind

    def _subresource(self, name: str) -> Subresource:
        resource = self.resource
        if name in resource.subresources:
            return resource.subresources[name]
        if not resource.name.group and name in _NEED_CONTAINERS.get(resource.name.resource, ()):
            message = f"{resource.name.resource}/{name} is not available: no containers run on this server"
            raise MethodNotAllowed(message, about(resource.name, self.key.name))
        raise NotFound.route()

    def _check_route(self, request: Request) -> None:
        (namespace, name), method = self.key, request.method or ""
        names_namespace = "namespace" in self.kwargs  # An empty one stands for all.
        if (names_namespace and not self.resource.namespaced) or (name and self.resource.namespaced and not namespace):
            raise NotFound.route()
        verb = (_OBJECT_VERBS if name else _COLLECTION_VERBS).get(method)
        spans_namespaces = self.resource.namespaced and not namespace
        if (
            verb not in (self.subresource or self.resource).verbs
            or (verb == "create" and name and not self.subresource)
            or (spans_namespaces and verb != "list")
            or ("watch" in self.kwargs and (verb not in ("get", "list") or self.subresource))
        ):
            self.http_method_not_allowed(request)
        for part in filter(None, self.key):
            if fault := syntax.path_segment(part):
                raise BadRequest(f"the name {show(part)} in the path {fault}")

    def _document(self) -> Document:
        request = self.request
        if self.resource.definition and self.body_kind == self.resource.kind and request.method != "PATCH":
            request.parsers = TEXT_PARSERS
        return read_document(request)

    def _options(self, kind: str, patch_type: PatchType | None = None) -> WriteOptions:
        options = self.parameters.write_options()
        options.validate(self.plane.gates, kind, patch_type)
        self.context.default_manager = _manager_from(self.request.META.get("HTTP_USER_AGENT", ""))
        return options

    def _delete_options(self) -> DeleteOptions:
        if self.request.stream is None:
            options = self.parameters.delete_options()
            if not self.key.name:  # on a collection, this parameter belongs to the list
                options = replace(options, resource_version=None)
        else:
            options = DeleteOptions.from_body(_decode_delete_options(self._document().value))
            # Kubernetes ignores the query here, and so really deletes what the caller meant only to try.
            options = replace(options, dry_run=options.dry_run + self.parameters.texts("dryRun"))
        self.context.delete_options = options
        options.validate(self.plane.gates)
        return options

    def _execute(self, options: WriteOptions, verb: Callable[[Call], T]) -> T:
        if self._form:  # before the write, so that a refusal means that nothing was stored
            self._form.require(forms.METADATA)
        context, warned = self.context, len(self.context.warnings)

        def run(transaction: Transaction) -> T:
            del context.warnings[warned:]
            with transaction.savepoint():  # It takes back what a run that began on the event loop had staged.
                return verb(Call(context, transaction, self.resource, self.key, self.subresource, options))

        return execute(
            context, lambda transaction: try_on_loop(partial(run, transaction)), dry_run=bool(options.dry_run)
        )

    def _selection(self, options: ListOptions) -> Selection:
        fields = options.fields
        if name := self.key.name:
            if fields.requirements and dict(fields.equalities()).get("metadata.name") != name:
                raise BadRequest(f"a fieldSelector on this path must ask for the metadata.name {show(name)}")
            fields = Selector((Requirement("metadata.name", Operator.IN, frozenset([name])), *fields.requirements))
        return Selection(self.resource, self.key.namespace, options.labels, fields)

    def _watch(self, options: ListOptions) -> WatchResponse:
        options = replace(options, watch=True)
        options.validate()
        if not self.scope.get("streams_watches"):
            raise MethodNotAllowed("a watch needs an ASGI application that is wrapped in controlplane.asgi.mount", {})
        if self.request.accepted_renderer is not renderers.JSON:
            raise NotAcceptable("a watch can only be sent as application/json", {})
        if self._form:
            self._form.require(forms.METADATA)
        permit = Permit.of(self.plane, cast("Credentials", self.request.auth), self.access())
        return open_watch(self._selection(options), options, self._form, permit)

    @cached_property
    def _form(self) -> Form | None:
        if self.form is None:
            return None
        if self.body_kind in (self.resource.kind, DELETE_OPTIONS):
            columns = tuple(self.resource.columns)
        else:
            columns = SCALE_COLUMNS if self.body_kind == SCALE else (NAME, CREATED_AT)
        return Form(self.form, columns, self.parameters.text("includeObject"))

    @property
    def _layout(self) -> lists.Layout:
        if self.request.accepted_renderer is renderers.YAML:
            return lists.YAML
        return lists.PRETTY if self.pretty else lists.COMPACT

    def _updated(self, outcome: Updated) -> HttpResponse:
        return self._reply(outcome.object, 201 if outcome.created else 200)

    def _reply(self, obj: Object, status: int = 200) -> HttpResponse:
        if self._form and (obj["kind"], obj["apiVersion"]) != ("Status", "v1"):
            self._form.require(forms.METADATA)
            obj = off_loop(self._form.of_object, obj)
        return self._rendered(obj, status)

    def _rendered(self, content: Object | bytes, status: int = 200) -> HttpResponse:
        renderer = self.request.accepted_renderer
        return HttpResponse(
            renderer.render(content, None, {"view": self}), renderer.media_type, status, charset="utf-8"
        )

    def _list_reply(self, page: Page) -> HttpResponseBase:
        """A short list is written before the status code is sent, so that its failure can be a Status."""
        if self._form:
            self._form.require(forms.METADATA_LIST)
        renderer = self.request.accepted_renderer
        pieces = lists.pieces(self.resource, page, self._form, self._layout)
        if len(page.held) <= 1 and page.rest is None:
            return HttpResponse(b"".join(pieces), renderer.media_type, charset="utf-8")
        first = iter([next(pieces)])
        return StreamingHttpResponse(chain(first, lists.spoiled_on_failure(pieces)), content_type=renderer.media_type)


def _has_cheap_body(request: HttpRequest) -> bool:
    size = int(request.META["CONTENT_LENGTH"])
    if size > CHEAP_BYTES:
        return False
    # A YAML alias, which needs both signs, can stand for far more than its own size.
    return not (size and "yaml" in (request.content_type or "") and b"&" in request.body and b"*" in request.body)


@lru_cache(256)
def _manager_from(user_agent: str) -> str:
    name = "".join(filter(str.isprintable, user_agent.partition("/")[0]))
    return name.encode()[:128].decode(errors="ignore") or "unknown"


def _decode_delete_options(body: Any) -> Object:
    if body is None:
        return {}
    if not isinstance(body, dict) or body.get("kind") not in (None, "", DELETE_OPTIONS.kind):
        raise BadRequest("the body of a delete must be a DeleteOptions object")
    try:
        return for_kind(DELETE_OPTIONS).decode(body)[0]
    except WrongShape as error:
        raise BadRequest(f"the body cannot be read as DeleteOptions: {error}") from None


_PREFIX = (
    # The core group has only `v1`, which leaves the rest of /api/ to a project that includes these at its root.
    r"^(?:api(?=/v1/)|apis/(?P<group>[^/]+))/(?P<version>[^/]+)/(?:(?P<watch>watch)/)?"
    # `namespaces/a/status` is a subresource of the namespace, and not a resource inside it.
    r"(?:namespaces/(?P<namespace>[^/]*)/(?!(?:status|finalize)/?\Z))?(?P<resource>[^/]+)"
)
_COLLECTION = in_context(ResourceViewSet.as_view({"get": "list", "post": "create", "delete": "destroy_collection"}))
_OBJECT = in_context(
    ResourceViewSet.as_view(
        {"get": "retrieve", "post": "create", "put": "update", "patch": "partial_update", "delete": "destroy"}
    )
)
urlpatterns = [
    re_path(rf"{_PREFIX}/?\Z", _COLLECTION),
    re_path(rf"{_PREFIX}/(?P<name>[^/]+)(?:/(?P<subresource>[^/]+)(?:(?<=/proxy)/.*)?)?/?\Z", _OBJECT),
]
