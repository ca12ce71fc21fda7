"""POST restores: bring back a deleted object with all that went with it, or return a live one to a revision."""

from rest_framework import serializers

from controlplane.api.lifecycle.base import LifecycleView, ReferenceSerializer, Serializer, TargetSerializer
from controlplane.lifecycle.restore import restore
from resources.machinery.meta import Object


class RestoreRequestSerializer(TargetSerializer):
    revision = serializers.IntegerField(
        default=None,
        allow_null=True,
        min_value=1,
        max_value=2**63 - 1,
        help_text="One of the object's history. By default, its state before its last deletion began.",
    )
    dryRun = serializers.BooleanField(default=False, help_text="Run every check, and store nothing.")


class RestoredSerializer(ReferenceSerializer):
    action = serializers.ChoiceField(("restored", "relinked", "reverted", "unchanged"))
    revision = serializers.IntegerField(help_text="The revision that it was taken from.")
    notes = serializers.ListField(child=serializers.CharField(), help_text="How it differs from that revision.")


class RestoreSerializer(Serializer):
    dryRun = serializers.BooleanField()
    complete = serializers.BooleanField(help_text="False if part of the deletion is beyond retention or was purged.")
    objects = RestoredSerializer(many=True)
    finalizers = serializers.ListField(
        child=serializers.CharField(), help_text="Those that may have destroyed something outside this server."
    )
    warnings = serializers.ListField(child=serializers.CharField())


class RestoreView(LifecycleView):
    plural = "restores"
    summary = "Bring back a deleted object and all that went with it, or return a live one to an earlier revision"
    request_serializer = RestoreRequestSerializer
    response_serializer = RestoreSerializer

    def answer(self, asked: Object) -> Object:
        scope = self.request.scope  # type: ignore[attr-defined]
        return restore(self.context, self.target_of(asked), asked["revision"], asked["dryRun"], scope)


VIEWS = [RestoreView]
