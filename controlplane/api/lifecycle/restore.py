"""POST restores: bring back a deleted object with all that went with it, or return a live one to a revision."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from controlplane.api.lifecycle.base import LifecycleView, ReferenceSerializer, Serializer, TargetSerializer
from controlplane.lifecycle.restore import operations, plan, restore
from controlplane.models import Restore
from resources.machinery.meta import Object
from resources.registry.access import Access


class RestoreRequestSerializer(TargetSerializer):
    revision = serializers.IntegerField(
        default=None,
        allow_null=True,
        min_value=1,
        max_value=2**63 - 1,
        help_text="One of the object's history. By default, its state before its last deletion began.",
    )
    dryRun = serializers.BooleanField(default=False, help_text="Run every check, and store nothing.")
    allowPartial = serializers.BooleanField(
        default=False, help_text="Restore a cluster-scoped object though the size cap dropped part of its deletion."
    )
    objectsPerCommit = serializers.IntegerField(
        default=plan.OBJECTS_PER_COMMIT,
        min_value=1,
        max_value=plan.OBJECTS_PER_COMMIT,
        help_text="A restore of more objects than this runs in the background, and is answered with 202.",
    )


class RestoreProgressRequestSerializer(Serializer):
    id = serializers.CharField(help_text="That of the `operation` in a restore's reply.")
    after = serializers.IntegerField(default=-1, min_value=-1, max_value=2**63 - 1, help_text="The last `next`.")


class RestoredSerializer(ReferenceSerializer):
    action = serializers.ChoiceField(("restored", "relinked", "reverted", "unchanged", "failed"))
    revision = serializers.IntegerField(help_text="The revision that it was taken from.")
    notes = serializers.ListField(child=serializers.CharField(), help_text="How it differs from that revision.")


class RestoreOperationSerializer(Serializer):
    id = serializers.CharField()
    state = serializers.ChoiceField(Restore.State.values)
    message = serializers.CharField(help_text="Why it failed, or what it waits for.")
    target = ReferenceSerializer()
    total = serializers.IntegerField(help_text="An estimate while it is planning.")
    done = serializers.IntegerField()
    failed = serializers.IntegerField()


class RestoreSerializer(Serializer):
    dryRun = serializers.BooleanField()
    complete = serializers.BooleanField(help_text="False if part of the deletion is beyond retention or was purged.")
    objects = RestoredSerializer(many=True)
    finalizers = serializers.ListField(
        child=serializers.CharField(), help_text="Those that may have destroyed something outside this server."
    )
    warnings = serializers.ListField(child=serializers.CharField())
    operation = RestoreOperationSerializer(required=False, help_text="Only for a restore in the background.")
    next = serializers.IntegerField(required=False, allow_null=True, help_text="Where its `objects` go on.")


class RestoreView(LifecycleView):
    plural = "restores"
    summary = "Bring back a deleted object and all that went with it, or return a live one to an earlier revision"
    request_serializer = RestoreRequestSerializer
    response_serializer = RestoreSerializer

    def answer(self, asked: Object) -> Object:
        scope = self.scope
        target = self.target_of(asked)
        most, allow_partial = asked["objectsPerCommit"], asked["allowPartial"]
        return restore(self.context, target, asked["revision"], asked["dryRun"], scope, most, allow_partial)

    def post(self, request: Request) -> Response:
        response = super().post(request)
        if "operation" in response.data:
            response.status_code = 202
        return response


class RestoreProgressView(LifecycleView):
    plural = "restores/progress"
    summary = "Tell how far a restore in the background has come, and at its end which objects failed or have notes"
    request_serializer = RestoreProgressRequestSerializer
    response_serializer = RestoreSerializer

    def access(self) -> Access:
        """Whoever may begin a restore may follow it."""
        return super().access()._replace(resource=RestoreView.plural)

    def answer(self, asked: Object) -> Object:
        return operations.progress(self.context, asked["id"], asked["after"])


VIEWS = [RestoreView, RestoreProgressView]
