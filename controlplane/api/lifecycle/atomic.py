"""`applies`: server-side apply of many objects, all or none."""

from rest_framework import serializers

from controlplane.api.lifecycle.base import LifecycleView, ReferenceSerializer, Serializer
from controlplane.lifecycle.atomic import apply_all
from resources.machinery.meta import Object


class ApplySerializer(Serializer):
    objects = serializers.ListField(child=serializers.DictField(), allow_empty=False, help_text="In any order.")
    namespace = serializers.CharField(default="", allow_blank=True, help_text="For the objects that name none.")
    fieldManager = serializers.CharField(trim_whitespace=False)
    force = serializers.BooleanField(default=False, help_text="Take over the fields that other managers own.")
    dryRun = serializers.BooleanField(default=False)


class AppliedObjectSerializer(Serializer):
    object = ReferenceSerializer()
    outcome = serializers.ChoiceField(["created", "configured", "unchanged"])
    warnings = serializers.ListField(child=serializers.CharField())


class AppliedSerializer(Serializer):
    dryRun = serializers.BooleanField()
    results = AppliedObjectSerializer(many=True, help_text="In the order of the request.")


class ApplyView(LifecycleView):
    plural = "applies"
    summary = "Apply many objects, all or none. A refusal is a Status with a cause for each object at fault."
    request_serializer = ApplySerializer
    response_serializer = AppliedSerializer

    def answer(self, asked: Object) -> Object:
        objects, namespace, manager = asked["objects"], asked["namespace"], asked["fieldManager"]
        scope = self.scope
        return apply_all(self.context, objects, namespace, manager, asked["force"], asked["dryRun"], scope)


VIEWS = [ApplyView]
