"""Validation that many kinds share: metadata, label selectors, conditions and plain values."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from resources.machinery import field, meta, syntax
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.machinery.names import split_api_version

Errors = Iterator[FieldError]

METADATA = Path("metadata")
ANNOTATION_BYTES = 256 * 1024
STANDARD_FINALIZERS = ("kubernetes", meta.ORPHAN_FINALIZER, meta.FOREGROUND_FINALIZER)
_condition_reason = syntax.matching(
    r"[A-Za-z](?:[A-Za-z0-9_,:]*[A-Za-z0-9_])?", 1024, "must start with a letter and hold letters, digits and '_,:'"
)


def validate_syntax(check: syntax.Check, value: str, path: Path) -> Errors:
    if fault := check(value):
        yield field.invalid(path, value, fault)


def validate_one_of(value: Any, supported: Collection[Any], path: Path) -> Errors:
    if value not in supported:
        yield field.not_supported(path, value, supported)


def validate_version_names(versions: list[str], path: Path) -> Errors:
    seen = set()
    for position, version in enumerate(versions):
        if version in seen:
            yield field.invalid(path.index(position), version, "is listed twice")
        else:
            yield from validate_syntax(syntax.dns_1035_label, version, path.index(position))
        seen.add(version)


def validate_non_negative(value: int | None, path: Path) -> Errors:
    if value is not None and value < 0:
        yield field.invalid(path, value, "must be greater than or equal to 0")


def validate_immutable(value: Any, old: Any, path: Path) -> Errors:
    if value != old:
        yield field.invalid(path, value, "field is immutable")


def validate_changes(validate: Callable[[Object], Iterable[FieldError]], obj: Object, old: Object) -> Errors:
    """Faults that the stored object has too only draw a warning, so that one from laxer times can be updated."""
    errors = list(validate(obj))
    stored = set(validate(old)) if errors else set()
    return (field.tolerated(str(error)) if error in stored else error for error in errors)


def validate_labels(labels: Mapping[str, str] | None, path: Path) -> Errors:
    for key, value in (labels or {}).items():
        yield from validate_syntax(syntax.qualified_name, key, path)
        yield from validate_syntax(syntax.label_value, value, path)


def validate_annotations(annotations: Mapping[str, str] | None, path: Path) -> Errors:
    size = 0
    for key, value in (annotations or {}).items():
        size += len(key.encode()) + len(value.encode())
        if fault := syntax.qualified_name(key.lower()):
            yield field.invalid(path, key, fault)
    if size > ANNOTATION_BYTES:
        yield field.too_long(path, ANNOTATION_BYTES)


def validate_label_selector(selector: Object | None, path: Path, *, allow_invalid_values: bool = False) -> Errors:
    if selector is None:
        return
    yield from validate_labels(selector.get("matchLabels"), path.child("matchLabels"))
    for position, expression in enumerate(selector.get("matchExpressions") or ()):
        here, operator = path.child("matchExpressions").index(position), expression.get("operator", "")
        values = expression.get("values") or ()
        if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
            yield field.invalid(here.child("operator"), operator, "must be In, NotIn, Exists or DoesNotExist")
        elif operator in ("In", "NotIn") and not values:
            yield field.required(here.child("values"), f"the operator {operator} needs at least one value")
        elif operator in ("Exists", "DoesNotExist") and values:
            yield field.forbidden(here.child("values"), f"the operator {operator} takes no values")
        yield from validate_syntax(syntax.qualified_name, expression.get("key", ""), here.child("key"))
        for index, value in enumerate(() if allow_invalid_values else values):
            yield from validate_syntax(syntax.label_value, value, here.child("values").index(index))


def validate_conditions(conditions: list[Object] | None, path: Path) -> Errors:
    """For lists of `metav1.Condition`."""
    seen = set()
    for position, condition in enumerate(conditions or ()):
        here, kind = path.index(position), condition.get("type", "")
        if kind in seen:
            yield field.duplicate(here.child("type"), kind)
        seen.add(kind)
        yield from validate_syntax(syntax.qualified_name, kind, here.child("type"))
        yield from validate_one_of(condition.get("status", ""), ("False", "True", "Unknown"), here.child("status"))
        yield from validate_non_negative(condition.get("observedGeneration"), here.child("observedGeneration"))
        if not condition.get("lastTransitionTime"):
            yield field.required(here.child("lastTransitionTime"))
        if reason := condition.get("reason"):
            yield from validate_syntax(_condition_reason, reason, here.child("reason"))
        else:
            yield field.required(here.child("reason"))
        if len(condition.get("message", "").encode()) > 32 * 1024:
            yield field.too_long(here.child("message"), 32 * 1024)


def validate_finalizer_domains(finalizers: list[str] | None, path: Path) -> Errors:
    """The core kinds take a finalizer with no domain only if Kubernetes itself defines it."""
    for position, name in enumerate(finalizers or ()):
        if "/" not in name and name not in STANDARD_FINALIZERS:
            yield field.invalid(path.index(position), name, "needs a domain, as in example.com/name")


def validate_object_meta(metadata: Object, check_name: syntax.Check) -> Errors:
    if prefix := metadata.get("generateName"):
        completed = prefix[:-2] + "a" if prefix.endswith("-") and len(prefix) > 1 else prefix  # a suffix will follow
        if fault := check_name(completed):
            yield field.invalid(METADATA.child("generateName"), prefix, fault)
    if not (name := metadata.get("name")):
        yield field.required(METADATA.child("name"), "name or generateName is required")
    elif fault := check_name(name) or syntax.path_segment(name):
        yield field.invalid(METADATA.child("name"), name, fault)
    if namespace := metadata.get("namespace"):
        yield from validate_syntax(syntax.dns_label, namespace, METADATA.child("namespace"))
    if "generation" in metadata:
        yield from validate_non_negative(metadata["generation"], METADATA.child("generation"))
    if "labels" in metadata:
        yield from validate_labels(metadata["labels"], METADATA.child("labels"))
    if "annotations" in metadata:
        yield from validate_annotations(metadata["annotations"], METADATA.child("annotations"))
    if "ownerReferences" in metadata:
        yield from _validate_owner_references(metadata["ownerReferences"], METADATA.child("ownerReferences"))
    if "finalizers" in metadata:
        yield from _validate_finalizers(metadata["finalizers"], METADATA.child("finalizers"))


def validate_object_meta_update(metadata: Object, old: Object) -> Errors:
    if "deletionTimestamp" in old and (added := set(metadata.get("finalizers", ())) - set(old.get("finalizers", ()))):
        found = ", ".join(map(field.show, sorted(added)))
        yield field.forbidden(
            METADATA.child("finalizers"),
            f"no new finalizers can be added if the object is being deleted, found new finalizers []string{{{found}}}",
        )
    for name in ("uid", "deletionTimestamp", "deletionGracePeriodSeconds"):
        if metadata.get(name) != old.get(name):
            yield field.invalid(METADATA.child(name), metadata.get(name), "field is immutable")


def _validate_owner_references(references: list[Object], path: Path) -> Errors:
    for reference in references:
        api_version = reference.get("apiVersion", "")
        if api_version.count("/") > 1 or not split_api_version(api_version)[1]:
            yield field.invalid(path.child("apiVersion"), api_version, "must name a version")
        for name in ("kind", "name", "uid"):
            if not reference.get(name):
                yield field.invalid(path.child(name), "", "must not be empty")
        if (api_version, reference.get("kind")) == ("v1", "Event"):
            yield field.invalid(path, reference, "an Event cannot be an owner")
    if sum(bool(reference.get("controller")) for reference in references) > 1:
        yield field.invalid(path, references, "only one reference can have controller set to true")


def _validate_finalizers(finalizers: list[str], path: Path) -> Errors:
    for name in finalizers:
        yield from validate_syntax(syntax.qualified_name, name, path)
    if meta.ORPHAN_FINALIZER in finalizers and meta.FOREGROUND_FINALIZER in finalizers:
        yield field.invalid(path, finalizers, "orphan and foregroundDeletion cannot both be set")
