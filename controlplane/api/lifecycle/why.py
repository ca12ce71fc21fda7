"""Why an object is still there."""

from typing import Any

from rest_framework import serializers

from controlplane.api.lifecycle.base import LifecycleView, ReferenceSerializer, Serializer, TargetSerializer
from resources.machinery.meta import Object


class ReleaseSerializer(Serializer):
    advice = serializers.CharField()
    command = serializers.CharField(allow_blank=True, help_text="For a POSIX shell. Empty if there is none.")


class ExplanationSerializer(Serializer):
    reason = serializers.CharField(help_text="One word for programs, such as `Terminating` or `UnknownFinalizer`.")
    message = serializers.CharField()
    object = ReferenceSerializer(required=False, help_text="The subject of the message, if it has one.")
    count = serializers.IntegerField(required=False, help_text="How many objects this stands for.")
    release = ReleaseSerializer(required=False, help_text="Every leaf has one.")

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"causes": ExplanationSerializer(many=True)}


class Explanations(LifecycleView):
    plural = "explanations"
    summary = "Explain why an object is still there, down to the root causes"
    request_serializer = TargetSerializer
    response_serializer = ExplanationSerializer

    def answer(self, asked: Object) -> Object:
        from controlplane.lifecycle.why import why  # It imports every controller.

        return why(self.context, self.target_of(asked))


VIEWS = [Explanations]
