"""Validation of a container's `env` and `envFrom`."""

import re
from functools import partial

from resources.kinds.core import downward_api, rules
from resources.kinds.core.config_maps import data_key
from resources.kinds.core.rules import all_of, each, fields, formed, holds
from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors

_variable_name = holds(re.compile(r"[ -<>-~]+").fullmatch, "must be printable ASCII characters other than '='")
_key = formed(data_key)
_key_reference = fields("key", key=_key)
# Kubernetes checks this name as it would a `generateName`, so a dash may end it.
_whole_reference = fields("name", name=formed(lambda name: syntax.dns_subdomain(re.sub(r".-\Z", "a", name))))


def _validate_key_reference(reference: Object, path: Path) -> Errors:
    yield from rules.dns_subdomain(reference.get("name", ""), path.child("name"))
    yield from _key_reference(reference, path)


def _validate_one_source(variable: Object, path: Path) -> Errors:
    if "valueFrom" not in variable:
        return
    if len(variable["valueFrom"]) != 1:
        why = "needs exactly one of fieldRef, resourceFieldRef, configMapKeyRef and secretKeyRef"
        yield field.invalid(path.child("valueFrom"), field.OMITTED, why)
    elif "value" in variable:
        yield field.invalid(path.child("valueFrom"), field.OMITTED, "cannot be used together with value")


_value_source = fields(
    fieldRef=partial(downward_api.validate_field_ref, supported=downward_api.ENV_FIELDS),
    resourceFieldRef=downward_api.validate_resource_field_ref,
    configMapKeyRef=_validate_key_reference,
    secretKeyRef=_validate_key_reference,
)
_names_one_object = holds(
    lambda source: ("configMapRef" in source) != ("secretRef" in source),
    "needs exactly one of configMapRef and secretRef",
)

validate_env = each(all_of(fields("name", name=_variable_name, valueFrom=_value_source), _validate_one_source))
validate_env_from = all_of(
    each(fields(prefix=_variable_name, configMapRef=_whole_reference, secretRef=_whole_reference)),
    each(_names_one_object, indexed=False),
)
