"""Validation of the devices that a driver offers in a ResourceSlice."""

import re

from resources.kinds.core import rules
from resources.kinds.core.node_selectors import validate_node_selector
from resources.kinds.core.rules import all_of, fields, holds
from resources.kinds.devices.names import attribute_name, limited, pool_name
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_non_negative

_MOST_PROPERTIES = 32
_NUMBER = r"(?:0|[1-9][0-9]*)"
_WORD = r"(?!0[0-9]+(?:[.+]|\Z))[-0-9A-Za-z]++"
_SEMVER = re.compile(rf"{_NUMBER}(?:\.{_NUMBER}){{2}}(?:-{_WORD}(?:\.{_WORD})*+)?(?:\+[-\w]++(?:\.[-\w]++)*+)?", re.A)
_short = rules.at_most_bytes(64)
_attribute = fields(string=_short, version=all_of(holds(_SEMVER.fullmatch, "must be a semantic version"), _short))


def _exactly_one(obj: Object, names: tuple[str, ...], path: Path) -> Errors:
    present = [name for name in names if name in obj]
    if not present:
        yield field.required(path, f"needs one of {', '.join(names)}")
    elif len(present) > 1:
        yield field.invalid(path, present, "only one of these may be set")


def _device(device: Object, path: Path) -> Errors:
    yield from rules.dns_label(device["name"], path.child("name"))
    attributes, capacity = device.get("attributes", {}), device.get("capacity", {})
    if (count := len(attributes) + len(capacity)) > _MOST_PROPERTIES:
        yield field.invalid(path, count, f"may have at most {_MOST_PROPERTIES} attributes and capacities")
    for name, value in attributes.items():
        here = path.child("attributes").key(name)
        yield from attribute_name(name, here)
        yield from _attribute(value, here)
        yield from _exactly_one(value, ("bool", "int", "string", "version"), here)
    for name in capacity:
        yield from attribute_name(name, path.child("capacity").key(name))


def _node_selector(selector: Object, path: Path) -> Errors:
    yield from validate_node_selector(selector, path)
    if len(terms := selector.get("nodeSelectorTerms") or ()) != 1:
        yield field.invalid(path.child("nodeSelectorTerms"), terms, "must have exactly one term")


_spec = fields(
    driver=rules.driver_name,
    pool=fields("name", name=pool_name, resourceSliceCount=rules.positive, generation=validate_non_negative),
    nodeName=rules.dns_subdomain,
    nodeSelector=_node_selector,
    allNodes=holds(bool, "must be true, or left out"),
    devices=limited(128, _device, "name"),
)


def validate_slice_spec(spec: Object, path: Path) -> Errors:
    yield from _spec(spec, path)
    chosen = {name: value for name, value in spec.items() if value not in ("", False)}
    yield from _exactly_one(chosen, ("nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"), path)
