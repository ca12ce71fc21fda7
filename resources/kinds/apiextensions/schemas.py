"""Validation of a definition's schema, in stages. Each stage relies on the ones before it having passed."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from resources.kinds.apiextensions.expansion import validate_expansion
from resources.kinds.apiextensions.keywords import validate_keywords
from resources.machinery import field
from resources.machinery.errors import MOST_CAUSES
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors
from resources.schema.custom import pattern_fault
from resources.schema.custom.formats import string_format
from resources.schema.structural import PRESERVE, RULES, Place, places_in, unsupported_keywords, validate_structural

# A write to the status is checked against `properties.status` alone, so nothing else at the root may constrain it.
_ROOT_KEYWORDS_WITH_STATUS = frozenset(
    {
        *("type", "description", "title", "format", "example", "externalDocs", "properties", "required", "items"),
        *("maximum", "exclusiveMaximum", "minimum", "exclusiveMinimum", "multipleOf"),
        *("maxLength", "minLength", "pattern", "maxItems", "minItems", "uniqueItems", PRESERVE, RULES),
    }
)
_BEFORE_TYPE = frozenset({"id", "$schema", "$ref"})
_CHECKED_YET_WARNED_OF = ("k8sshortname", "k8slongname")


def validate_root_with_status(schema: Object, path: Path) -> Errors:
    if schema.get("type", "object") != "object" and _BEFORE_TYPE.isdisjoint(schema):
        yield field.invalid(path.child("type"), schema["type"], "must be object with the status subresource")
    elif others := schema.keys() - _ROOT_KEYWORDS_WITH_STATUS:
        yield field.invalid(path, sorted(others), "these keywords cannot be at the root with the status subresource")


def validate_schema(schema: Object, path: Path) -> list[FieldError]:
    # A process that is never sent a definition need not load the code for rules.
    from resources.kinds.apiextensions.defaults import validate_defaults
    from resources.schema.cel.cost import validate_costs
    from resources.schema.cel.definitions import validate_rules

    places = places_in(schema, path)
    errors = _first(validate_keywords(places))
    if schema.get("nullable"):
        errors.append(field.forbidden(path.child("nullable"), "the root cannot be null"))
    if keyword := next(unsupported_keywords(places), None):
        return errors or [field.invalid(path, keyword, "this keyword is not supported")]
    faults = _first(validate_structural(places)) + _first(_validate_patterns(places))
    faults = faults or validate_expansion(places) or _first(validate_defaults(places))
    return faults + errors or _first(validate_rules(places)) + _first(validate_costs(places))


def _first(errors: Iterable[FieldError]) -> list[FieldError]:
    return list(islice(errors, MOST_CAUSES))


def _validate_patterns(places: list[Place]) -> Errors:
    fault_of = cache(pattern_fault)
    for place in places:
        if (pattern := place.schema.get("pattern")) is not None and (fault := fault_of(pattern)):
            detail = f"must be an RE2 regular expression: {fault[: field.SHOWN_LENGTH]}"
            yield field.invalid(place.path.child("pattern"), pattern, detail)


def unrecognized_formats(schema: Object) -> Iterator[str]:
    for place in places_in(schema):
        name = place.schema.get("format") if place.schema.get("type") == "string" else None
        if name and (not string_format(name) or name.replace("-", "") in _CHECKED_YET_WARNED_OF):
            yield name
