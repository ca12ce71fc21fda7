"""`searches`: filter, sort and count the objects of one kind."""

from rest_framework import serializers

from controlplane.api.lifecycle.base import LifecycleView, ResourceSerializer, Serializer
from controlplane.lifecycle.find import LARGEST_PAGE, PAGE, find
from resources.machinery import syntax
from resources.machinery.errors import BadRequest
from resources.machinery.field import show
from resources.machinery.meta import Object


def _text(help_text: str) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, help_text=help_text)


class SearchSerializer(ResourceSerializer):
    namespace = _text("Empty for all namespaces.")
    where = _text("A CEL expression over `object`.")
    labelSelector = _text("As in a list.")
    sortBy = _text("A JSONPath, such as `.spec.replicas`. By default, namespace and name.")
    reverse = serializers.BooleanField(default=False)
    count = serializers.BooleanField(default=False, help_text="Only count the matches, all of them.")
    table = serializers.BooleanField(default=False, help_text="Give the kind's columns in place of the objects.")
    limit = serializers.IntegerField(default=PAGE, min_value=1, max_value=LARGEST_PAGE)
    vars()["continue"] = _text("The token of the page before. The other fields must stay as they were.")


class SearchRowSerializer(Serializer):
    namespace = serializers.CharField()
    name = serializers.CharField()
    cells = serializers.ListField(child=serializers.JSONField())


class SearchResultSerializer(Serializer):
    resourceVersion = serializers.CharField()
    count = serializers.IntegerField(help_text="The matches on this page, or all of them if only counted.")
    lacking = serializers.IntegerField(help_text="Objects without a field that `where` reads. Pages' numbers add up.")
    items = serializers.ListField(child=serializers.DictField(), required=False)
    columns = serializers.ListField(child=serializers.CharField(), required=False)
    rows = SearchRowSerializer(many=True, required=False)
    vars()["continue"] = serializers.CharField(required=False, help_text="Present if there is another page.")


class SearchView(LifecycleView):
    plural = "searches"
    summary = "Filter, sort and count the objects of one kind"
    request_serializer = SearchSerializer
    response_serializer = SearchResultSerializer

    def answer(self, asked: Object) -> Object:
        if (namespace := asked["namespace"]) and (fault := syntax.path_segment(namespace)):
            raise BadRequest(f"the namespace {show(namespace)} {fault}")
        return find(
            self.context,
            self.resource_of(asked),
            namespace,
            where=asked["where"],
            labels=asked["labelSelector"],
            sort_by=asked["sortBy"],
            reverse=asked["reverse"],
            count=asked["count"],
            table=asked["table"],
            limit=asked["limit"],
            token=asked["continue"],
        )


VIEWS = [SearchView]
