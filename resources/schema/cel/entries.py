"""What the parts of one entry of `x-kubernetes-validations` mean."""

import re

from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.schema.cel.references import reach_of, substitute

VARIABLES = ("self", "oldSelf")
REASONS = ("FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired")

_STEP = re.compile(r"\.([^.\[\]]+)|\['((?:[^'\\]|\\[abfnrtv'\\])*)'\]")
_ESCAPES = dict(zip("abfnrtv'\\", "\a\b\f\n\r\t\v'\\", strict=True))


def is_transition(rule: Object) -> bool:
    return "oldSelf" in reach_of(rule.get("rule", ""), VARIABLES)


def source(rule: Object, key: str) -> str:
    """The text to compile. The library takes no optional variable, so one travels as a list of at most one item."""
    text: str = rule.get(key, "")
    return substitute(text, "oldSelf", "oldSelf[?0]") if rule.get("optionalOldSelf") else text


def resolve_field_path(text: str, schema: Object) -> Path:
    """The field that a `fieldPath` names below a value of this schema. Raises ValueError."""
    path, at = Path(), 0
    while at < len(text):
        step = _STEP.match(text, at)
        if step is None:
            raise ValueError("must be a path of fields, such as .limits.cpu or .labels['example.com/tier']")
        name = step[1] or re.sub(r"\\(.)", lambda escape: _ESCAPES[escape[1]], step[2])
        if name in (schema.get("properties") or {}):
            path, schema = path.child(name), schema["properties"][name]
        elif not schema.get("properties") and isinstance(schema.get("additionalProperties"), dict):
            path, schema = path.key(name), schema["additionalProperties"]
        else:
            raise ValueError(f"the schema has no field {field.show(name)} there")
        at = step.end()
    return path
