"""The pod template that workloads and PodTemplates hold."""

from collections.abc import Iterator

from resources.kinds.core import rules
from resources.kinds.core.pods.annotations import drop_retired, validate_pod_annotations, validate_profiles_agree
from resources.kinds.core.pods.defaults import default_pod_spec, drop_disabled_fields
from resources.kinds.core.pods.validation import validate_pod_spec
from resources.kinds.core.pods.warnings import pod_warnings
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.validation import Errors, validate_annotations, validate_labels


def default_pod_template(template: Object) -> None:
    spec = template.setdefault("spec", {})
    default_pod_spec(spec)
    drop_disabled_fields(spec)
    drop_retired(template)


def validate_pod_template(template: Object, path: Path) -> Errors:
    """The template must have its defaults."""
    spec, here = template["spec"], path.child("spec")
    # Kubernetes leaves `metadata` out of these paths.
    yield from validate_labels(dig(template, "metadata", "labels"), path.child("labels"))
    if annotations := dig(template, "metadata", "annotations"):
        yield from validate_annotations(annotations, path.child("annotations"))
        yield from validate_pod_annotations(annotations, spec, path.child("annotations"))
        yield from validate_profiles_agree(annotations, spec, here)
    yield from validate_pod_spec(spec, here)
    yield from rules.forbid(spec, ["ephemeralContainers"], here, "a template cannot have ephemeral containers")


def pod_template_warnings(template: Object, path: Path) -> Iterator[str]:
    """The template must be valid."""
    return pod_warnings(template, path)
