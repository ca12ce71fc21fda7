"""The strategies of pods, their subresources, and PodTemplates."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from resources.deletion.claims import claim_references
from resources.kinds.core import rules
from resources.kinds.core.pods import annotations, defaults, status, updates
from resources.kinds.core.pods.compute import by_value
from resources.kinds.core.pods.scheduling import merge_label_keys
from resources.kinds.core.pods.spec import LASTING_GROUPS, SPEC, WHOLE_POD, entries, located_containers
from resources.kinds.core.pods.template import default_pod_template, pod_template_warnings, validate_pod_template
from resources.kinds.core.pods.validation import validate_pod_spec
from resources.kinds.core.pods.warnings import name_warnings, pod_warnings
from resources.machinery import field, meta
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.validation import METADATA, Errors
from resources.registry.strategy import Options, Strategy, reads
from resources.storage.query import Term

_ANNOTATIONS = METADATA.child("annotations")
_TEMPLATE = Path("template")


class PodStrategy(Strategy):
    options = Options(
        namespaced=True,
        reset_fields=("status",),
        generation_fields=("spec",),
        return_deleted_object=True,
        finalizers_need_domain=True,
    )
    selectable_fields = {
        "spec.nodeName": reads("spec.nodeName"),
        "spec.host": reads("spec.nodeName"),
        "spec.restartPolicy": reads("spec.restartPolicy"),
        "spec.schedulerName": reads("spec.schedulerName"),
        "spec.serviceAccountName": reads("spec.serviceAccountName"),
        "spec.hostNetwork": reads("spec.hostNetwork", missing="false"),
        "status.phase": reads("status.phase"),
        "status.podIP": reads("status.podIP"),
        "status.podIPs": lambda _: "",  # Kubernetes accepts this name and gives it no value
        "status.nominatedNodeName": reads("status.nominatedNodeName"),
    }
    indexed_fields = ("spec.nodeName",)

    def default(self, obj: Object) -> None:
        spec = obj.setdefault("spec", {})
        defaults.default_pod_spec(spec)
        defaults.default_pod_only(spec)
        defaults.drop_disabled_fields(spec)
        annotations.drop_retired(obj)
        status.default_status(obj.get("status", {}))

    def prepare_for_create(self, obj: Object) -> None:
        obj["status"] = status.initial_status(obj["spec"])
        merge_label_keys(obj)
        annotations.copy_app_armor_to_fields(obj)

    def changes_generation(self, obj: Object, old: Object) -> bool:
        return obj["spec"] != old["spec"] and by_value(obj["spec"]) != by_value(old["spec"])

    def validate(self, obj: Object) -> Errors:
        spec = obj["spec"]
        yield from _validate_pod(obj)
        yield from rules.forbid(spec, ["ephemeralContainers"], SPEC, "add them through the subresource of that name")
        if "schedulingGates" in spec:
            yield from rules.forbid(spec, ["nodeName"], SPEC, "cannot be set while the pod has scheduling gates")
        if found := meta.annotations(obj):
            yield from annotations.validate_profiles_agree(found, spec, SPEC)

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from _validate_pod(obj)
        yield from annotations.validate_annotations_update(obj, old, _ANNOTATIONS)
        yield from updates.validate_spec_update(obj["spec"], old["spec"])

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        yield from name_warnings(obj["metadata"]["name"])
        yield from pod_warnings(obj, Path())

    def grace_period(self, obj: Object, requested: int | None) -> int:
        if not obj["spec"].get("nodeName") or dig(obj, "status", "phase") in status.FINISHED_PHASES:
            return 0  # no node has anything to stop
        seconds: int = obj["spec"]["terminationGracePeriodSeconds"] if requested is None else requested
        return 1 if seconds < 0 else seconds

    def references(self, obj: Object) -> Iterable[Term]:
        return claim_references(obj)

    def prepare_status(self, obj: Object, old: Object) -> None:
        status.prepare_status(obj.setdefault("status", {}), old["status"])

    def validate_status(self, obj: Object, old: Object) -> Errors:
        yield from annotations.validate_pod_annotations(meta.annotations(obj), obj["spec"], _ANNOTATIONS)
        yield from annotations.validate_annotations_update(obj, old, _ANNOTATIONS)
        yield from status.validate_status(obj["status"], old["status"], old["spec"])


def _validate_pod(pod: Object) -> Errors:
    spec = pod["spec"]
    if found := meta.annotations(pod):
        yield from annotations.validate_pod_annotations(found, spec, _ANNOTATIONS)
        if annotations.MIRROR in found and "resourceClaims" in spec:
            yield field.forbidden(WHOLE_POD, "a static pod cannot have resource claims")
    yield from validate_pod_spec(spec, SPEC, pod["metadata"].get("name", ""))
    for container, here in located_containers(spec, SPEC, LASTING_GROUPS):
        yield from rules.unpadded(container.get("image", ""), here.child("image"))
    if "serviceAccountName" not in spec:
        for volume, place in entries(spec, "volumes", SPEC):
            for source, here in entries(volume.get("projected", {}), "sources", place.child("projected")):
                yield from rules.forbid(source, ["serviceAccountToken"], here, "needs spec.serviceAccountName")


class _SpecSubresourceStrategy(PodStrategy):
    """A subresource that changes one part of the spec, and ignores the rest of the pod that it is sent."""

    options = replace(
        PodStrategy.options,
        reset_fields=(
            "status",
            "metadata.labels",
            "metadata.annotations",
            "metadata.finalizers",
            "metadata.ownerReferences",
        ),
    )


class EphemeralContainersStrategy(_SpecSubresourceStrategy):
    def prepare_for_update(self, obj: Object, old: Object) -> None:
        wanted = obj["spec"].get("ephemeralContainers")
        obj["spec"] = meta.clone(old["spec"])
        meta.put(obj["spec"], "ephemeralContainers", wanted)

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from _validate_pod(obj)
        yield from updates.validate_ephemeral_update(obj, old)


class ResizeStrategy(_SpecSubresourceStrategy):
    def prepare_for_update(self, obj: Object, old: Object) -> None:
        wanted, spec = obj["spec"], meta.clone(old["spec"])
        for group in LASTING_GROUPS:
            sent, kept = wanted.get(group) or [], spec.get(group, [])
            if [container["name"] for container in sent] != [container["name"] for container in kept]:
                spec[group] = sent  # for validation to refuse
                continue
            for source, target in zip(sent, kept, strict=True):
                for name in ("resources", "resizePolicy"):
                    meta.put(target, name, source.get(name))
        obj["spec"] = spec

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from _validate_pod(obj)
        yield from updates.validate_resize(obj, old)


class PodTemplateStrategy(Strategy):
    options = replace(PodStrategy.options, reset_fields=(), generation_fields=("template",))

    def default(self, obj: Object) -> None:
        default_pod_template(obj.setdefault("template", {}))

    def validate(self, obj: Object) -> Errors:
        return validate_pod_template(obj["template"], _TEMPLATE)

    def warnings_on_create(self, obj: Object) -> Iterable[str]:
        return pod_template_warnings(obj["template"], _TEMPLATE)

    def warnings_on_update(self, obj: Object, old: Object) -> Iterable[str]:
        return self.warnings_on_create(obj) if self.changes_generation(obj, old) else ()
