"""`previews`: what a delete or a drain would do."""

from rest_framework import serializers

from controlplane.api.lifecycle.base import LifecycleView, ReferenceSerializer, Serializer, TargetSerializer
from controlplane.lifecycle.preview import preview, preview_drain
from controlplane.lifecycle.preview.audience import DEFAULT_LIMIT
from controlplane.lifecycle.preview.drain import Verdict
from controlplane.lifecycle.preview.rehearsal import Outcome
from resources.machinery.meta import Object
from resources.registry.options import Propagation

MOST_LISTED = 1000


class PreviewRequestSerializer(Serializer):
    target = TargetSerializer(required=False, help_text="The object to delete.")
    propagationPolicy = serializers.ChoiceField([each.value for each in Propagation], required=False)
    drain = serializers.CharField(required=False, help_text="The node to drain, in place of a target.")
    limit = serializers.IntegerField(
        default=DEFAULT_LIMIT, min_value=0, max_value=MOST_LISTED, help_text="The most objects in each list."
    )

    def validate(self, attrs: Object) -> Object:
        if ("target" in attrs) == ("drain" in attrs):
            raise serializers.ValidationError({"target": "give either a target or a node to drain"})
        if "drain" in attrs and "propagationPolicy" in attrs:
            raise serializers.ValidationError({"propagationPolicy": "a drain takes none"})
        return attrs


class PreviewRefusalSerializer(Serializer):
    code = serializers.IntegerField()
    reason = serializers.CharField()
    message = serializers.CharField()


class PreviewListSerializer(Serializer):
    count = serializers.IntegerField(help_text="All of them, listed or not.")
    hidden = serializers.IntegerField(help_text="Those that the caller may not read.")
    objects = ReferenceSerializer(many=True)


class PreviewReasonSerializer(PreviewListSerializer):
    type = serializers.CharField(help_text="Such as `Finalizer`, `InUse` or `OtherOwners`.")
    message = serializers.CharField()


class PreviewEffectSerializer(ReferenceSerializer):
    cause = ReferenceSerializer(allow_null=True, help_text="The object whose deletion reaches this one.")
    reasons = PreviewReasonSerializer(many=True, help_text="What holds or keeps it.")


class PreviewKindSerializer(Serializer):
    apiVersion = serializers.CharField()
    kind = serializers.CharField()
    count = serializers.IntegerField()


class PreviewOutcomeSerializer(PreviewListSerializer):
    outcome = serializers.ChoiceField([each.value for each in Outcome])
    kinds = PreviewKindSerializer(many=True, help_text="Exact counts of those that the caller may read.")
    objects = PreviewEffectSerializer(many=True)


class PreviewEvictionSerializer(ReferenceSerializer):
    verdict = serializers.ChoiceField([each.value for each in Verdict])
    message = serializers.CharField()
    budgets = PreviewListSerializer()
    flags = serializers.ListField(child=serializers.CharField(), help_text="What `kubectl drain` needs for this pod.")


class PreviewSerializer(Serializer):
    refusal = PreviewRefusalSerializer(allow_null=True, help_text="Of the delete, or of cordoning the node.")
    target = ReferenceSerializer(required=False)
    certain = serializers.BooleanField(
        required=False, help_text="False if timing or an extension's clean-up decides an outcome."
    )
    outcomes = PreviewOutcomeSerializer(many=True, required=False)
    node = serializers.CharField(required=False, help_text="This and the following describe a drain.")
    evicted = serializers.IntegerField(required=False)
    refused = serializers.IntegerField(required=False)
    skipped = serializers.IntegerField(required=False)
    hidden = serializers.IntegerField(required=False, help_text="The pods that the caller may not read.")
    pods = PreviewEvictionSerializer(many=True, required=False)


class PreviewView(LifecycleView):
    plural = "previews"
    summary = "Say what a delete or a drain would do, and change nothing"
    request_serializer = PreviewRequestSerializer
    response_serializer = PreviewSerializer

    def answer(self, asked: Object) -> Object:
        if "drain" in asked:
            return preview_drain(self.context, asked["drain"], asked["limit"])
        return preview(self.context, self.target_of(asked["target"]), asked.get("propagationPolicy"), asked["limit"])


VIEWS = [PreviewView]
