"""What the endpoints share. Each takes a POST, as a review does, and checks the caller's grants object by object."""

from collections.abc import Iterator
from typing import Any, ClassVar

from django.utils import translation
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.settings import api_settings

from controlplane.api.base import KubernetesView
from controlplane.api.parsers import TEXT_PARSERS, read_document
from controlplane.lifecycle.targets import GROUP, VERSION, Target
from resources.concurrency.event_loop import off_loop
from resources.machinery import field, syntax
from resources.machinery.errors import BadRequest, Invalid, NotFound
from resources.machinery.field import FieldError, Path, show
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey, split_api_version
from resources.registry.access import Access
from resources.registry.resource import Resource

Serializer = serializers.Serializer[Any]


class ResourceSerializer(Serializer):
    apiVersion = serializers.CharField(help_text="Such as `apps/v1`.")
    resource = serializers.CharField(help_text="The plural name, such as `deployments`.")
    namespace = serializers.CharField(default="", allow_blank=True, help_text="Ignored for a cluster-scoped kind.")


class TargetSerializer(ResourceSerializer):
    name = serializers.CharField(trim_whitespace=False)


class ReferenceSerializer(TargetSerializer):
    kind = serializers.CharField()


class LifecycleView(KubernetesView):
    plural: ClassVar[str]  # the last step of its path, and the resource that RBAC sees
    summary: ClassVar[str]
    request_serializer: ClassVar[type[Serializer]]
    response_serializer: ClassVar[type[Serializer]]  # describes the reply, which is plain JSON already

    def answer(self, asked: Object) -> Object:
        """It runs on a thread, so it may take long and use the ORM."""
        raise NotImplementedError

    def access(self) -> Access:
        verb = "create" if self.request.method == "POST" else (self.request.method or "").lower()
        return Access(verb, GROUP, VERSION, self.plural)

    def get_parsers(self) -> Any:
        return TEXT_PARSERS

    def post(self, request: Request) -> Response:
        return Response(off_loop(self._answer, request))

    def resource_of(self, asked: Object) -> Resource:
        name = GroupVersionResource(*split_api_version(asked["apiVersion"]), asked["resource"])
        resource = self.context.catalog[name]
        if resource.action or not resource.served:
            raise NotFound.route()
        return resource

    def target_of(self, asked: Object) -> Target:
        resource = self.resource_of(asked)
        key = ObjectKey(asked["namespace"] if resource.namespaced else "", asked["name"])
        if resource.namespaced and not key.namespace:
            raise BadRequest(f"{resource.name.group_resource} is namespaced, so a namespace is needed")
        for part in filter(None, key):
            if fault := syntax.path_segment(part):
                raise BadRequest(f"the name {show(part)} {fault}")
        return Target(resource, key)

    def _answer(self, request: Request) -> Object:
        serializer = self.request_serializer(data=read_document(request).value)
        with translation.override(None):  # A project's LANGUAGE_CODE must not change the API's messages.
            is_valid = serializer.is_valid()
        if not is_valid:
            raise Invalid.of(GroupVersionResource(GROUP, VERSION, self.plural), "", _faults(serializer.errors, Path()))
        return self.answer(serializer.validated_data)


def _faults(errors: Any, path: Path) -> Iterator[FieldError]:
    if isinstance(errors, str):
        yield field.invalid(path, field.OMITTED, errors)
    elif isinstance(errors, dict):
        for name, below in errors.items():
            yield from _faults(below, path if name == api_settings.NON_FIELD_ERRORS_KEY else path.child(str(name)))
    else:
        for below in errors:
            yield from _faults(below, path)
