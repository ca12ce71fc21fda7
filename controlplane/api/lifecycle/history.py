"""`histories` and `purges`."""

from rest_framework import serializers

from controlplane.api.lifecycle.base import LifecycleView, ReferenceSerializer, Serializer, TargetSerializer
from controlplane.lifecycle.history import LONGEST_PAGE, PAGE, history, purge
from resources.machinery.meta import Object
from resources.storage.history import NEWEST
from resources.storage.rows import ChangeType


class HistoryRequestSerializer(TargetSerializer):
    before = serializers.IntegerField(
        required=False, min_value=1, max_value=NEWEST, help_text="Only revisions below this one."
    )
    limit = serializers.IntegerField(default=PAGE, min_value=1, max_value=LONGEST_PAGE)


class RevisionCauseSerializer(Serializer):
    requestID = serializers.CharField(help_text="As in the audit log. The rest is absent if its write is not kept.")
    time = serializers.DateTimeField(required=False)
    user = serializers.CharField(required=False)
    object = ReferenceSerializer(required=False, help_text="What it wrote first, if the caller may see that.")
    revision = serializers.IntegerField(required=False)


class RevisionSerializer(Serializer):
    revision = serializers.IntegerField(help_text="The object's `resourceVersion` after this write.")
    type = serializers.ChoiceField([each.value for each in ChangeType])
    uid = serializers.CharField()
    time = serializers.DateTimeField()
    user = serializers.CharField()
    requestID = serializers.CharField()
    diff = serializers.CharField(required=False, help_text="Unified, of YAML. Absent if the revision before is gone.")
    cause = RevisionCauseSerializer(required=False, help_text="The request that set off a controller's write.")


class HistorySerializer(Serializer):
    object = ReferenceSerializer()
    revisions = RevisionSerializer(many=True, help_text="Newest first, across deletions.")
    next = serializers.IntegerField(required=False, help_text="The `before` of the next page, if there is one.")
    note = serializers.CharField(required=False, help_text="Present if earlier revisions are no longer kept.")


class PurgeSerializer(Serializer):
    object = ReferenceSerializer()
    removed = serializers.IntegerField(help_text="How many revisions.")


class HistoryView(LifecycleView):
    plural = "histories"
    summary = "List an object's revisions, with who made each and what it changed"
    request_serializer = HistoryRequestSerializer
    response_serializer = HistorySerializer

    def answer(self, asked: Object) -> Object:
        return history(self.context, self.target_of(asked), before=asked.get("before"), limit=asked["limit"])


class PurgeView(LifecycleView):
    plural = "purges"
    summary = "Remove all of an object's revisions but the current one"
    request_serializer = TargetSerializer
    response_serializer = PurgeSerializer

    def answer(self, asked: Object) -> Object:
        return purge(self.context, self.target_of(asked))


VIEWS = [HistoryView, PurgeView]
