"""What the kinds that describe pods by a template have in common."""

from collections.abc import Iterable, Iterator, Mapping

from resources.kinds.cells import show_selector, value_at
from resources.kinds.core.pods.template import default_pod_template, pod_template_warnings, validate_pod_template
from resources.machinery import field, selectors, syntax
from resources.machinery.errors import BadRequest
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.validation import (
    Errors,
    validate_immutable,
    validate_label_selector,
    validate_non_negative,
    validate_one_of,
)
from resources.registry.columns import Column
from resources.registry.scale import Scale
from resources.registry.strategy import Options, Strategy

SPEC, STATUS = Path("spec"), Path("status")
SELECTOR, TEMPLATE = SPEC.child("selector"), SPEC.child("template")


class WorkloadStrategy(Strategy):
    options = Options(
        namespaced=True, reset_fields=("status",), generation_fields=("spec",), finalizers_need_domain=True
    )
    spec_defaults: Mapping[str, int | str | bool] = {}
    template_path = TEMPLATE
    name_reaches_hostnames = True
    # The numbers in the status. None may be negative, or greater than the others that are named beside it.
    status_counts: Mapping[str, tuple[str, ...]] = {}

    def template(self, obj: Object) -> Object | None:
        template: Object | None = dig(obj, *self.template_path.text.split("."))
        return template

    def default(self, obj: Object) -> None:
        for name, value in self.spec_defaults.items():
            obj["spec"].setdefault(name, value)
        if (template := self.template(obj)) is not None:
            default_pod_template(template)

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        if self.name_reaches_hostnames and (fault := syntax.dns_label(obj["metadata"]["name"])):
            yield f"metadata.name: pods take their names and hostnames from it, so it is best as a DNS label: {fault}"
        yield from self.spec_warnings(obj)

    def warnings_on_update(self, obj: Object, old: Object) -> Iterable[str]:
        return self.spec_warnings(obj) if self.changes_generation(obj, old) else ()

    def spec_warnings(self, obj: Object) -> Iterator[str]:
        yield from pod_template_warnings(self.template(obj) or {}, self.template_path)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        status = obj["status"]
        yield from validate_counts(status, self.status_counts, STATUS)
        for name, bounds in self.status_counts.items():
            for bound in bounds:
                if status.get(name, 0) > status.get(bound, 0):
                    yield field.invalid(STATUS.child(name), status.get(name, 0), f"cannot exceed status.{bound}")
        collisions, before = status.get("collisionCount"), old["status"].get("collisionCount")
        if before is not None and (collisions is None or collisions < before):
            yield field.invalid(STATUS.child("collisionCount"), collisions or 0, "cannot go down")


class FixedSelectorStrategy(WorkloadStrategy):
    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from self.validate(obj)
        yield from validate_immutable(obj["spec"].get("selector"), old["spec"].get("selector"), SELECTOR)


def template_labels(spec: Object) -> dict[str, str]:
    return dig(spec, "template", "metadata", "labels") or {}


def inherit_template_labels(obj: Object) -> None:
    """An object with no labels of its own takes those of its pods."""
    if not obj["metadata"].get("labels") and (labels := template_labels(obj["spec"])):
        obj["metadata"]["labels"] = dict(labels)


def validate_counts(holder: Object, names: Iterable[str], path: Path) -> Errors:
    for name in names:
        if name in holder:
            yield from validate_non_negative(holder[name], path.child(name))


def selects(selector: Object | None, labels: Mapping[str, str]) -> bool | None:
    """Whether a label selector matches, or None if it is malformed. An absent one matches nothing."""
    try:
        return selector is not None and selectors.from_label_selector(selector).matches(labels)
    except BadRequest:
        return None


def unselected_template(spec: Object) -> field.FieldError:
    return field.invalid(TEMPLATE.child("metadata", "labels"), template_labels(spec), "must match spec.selector")


def validate_selected_pods(spec: Object, template_errors: Errors) -> Errors:
    """As in Kubernetes, the faults of the template go unreported while the selector is malformed."""
    selector = spec.get("selector")
    if selector is None:
        yield field.required(SELECTOR)
    if selects(selector, {}) is None:
        yield field.invalid(SELECTOR, selector, "is not a valid label selector")
    else:
        yield from template_errors
    yield from validate_selection(spec)


def validate_selection(spec: Object) -> Errors:
    """That the selector picks the template's pods, and not all others too."""
    selector = spec.get("selector")
    yield from validate_label_selector(selector, SELECTOR)
    if selector == {}:
        yield field.invalid(SELECTOR, selector, "must not be empty, which would select every pod")
    if selects(selector, template_labels(spec)) is False:
        yield unselected_template(spec)


def validate_lasting_template(template: Object) -> Errors:
    """The template of pods that are meant to keep running."""
    yield from validate_pod_template(template, TEMPLATE)
    yield from validate_lasting(template["spec"])


def validate_lasting(pod: Object) -> Errors:
    path = TEMPLATE.child("spec")
    yield from validate_one_of(pod.get("restartPolicy", ""), ("Always",), path.child("restartPolicy"))
    if "activeDeadlineSeconds" in pod:
        yield field.forbidden(path.child("activeDeadlineSeconds"), "these pods keep running, so take no deadline")


def template_columns(path: Path = TEMPLATE) -> tuple[Column, Column]:
    containers = value_at(f"{path}.spec.containers", ())

    def each(obj: Object, key: str) -> str:
        return ",".join(container.get(key, "") for container in containers(obj))

    return (
        Column("Containers", lambda obj: each(obj, "name"), "The names of the template's containers.", priority=1),
        Column("Images", lambda obj: each(obj, "image"), "The images of the template's containers.", priority=1),
    )


def selector_column(path: Path = SELECTOR) -> Column:
    selector = value_at(path.text, None)
    return Column("Selector", lambda obj: show_selector(selector(obj)), "Which pods belong to it.", priority=1)


def show_labels(labels: Mapping[str, str] | None) -> str:
    return str(selectors.from_labels(labels or {})) or "<none>"


def _show_ready(obj: Object) -> str:
    return f"{obj['status'].get('readyReplicas', 0)}/{obj['spec']['replicas']}"


READY_OF_DESIRED = Column("Ready", _show_ready, "How many of the desired pods are ready.")
REPLICA_COLUMNS = (
    Column("Desired", value_at("spec.replicas", 0), "How many pods there should be.", "integer"),
    Column("Current", value_at("status.replicas", 0), "How many pods there are.", "integer"),
    Column("Ready", value_at("status.readyReplicas", 0), "How many pods are ready.", "integer"),
)
REPLICA_COUNTS: Mapping[str, tuple[str, ...]] = {
    "observedGeneration": (),
    "replicas": (),
    "readyReplicas": ("replicas",),
    "availableReplicas": ("replicas", "readyReplicas"),
}
REPLICAS = Scale(
    "spec.replicas", "status.replicas", lambda obj: str(selectors.from_label_selector(obj["spec"]["selector"]))
)
