"""Shows a write in another version of its resource, for a rule that matches that one."""

from dataclasses import replace

from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind, GroupVersionResource
from resources.registry import codec
from resources.registry.context import Attributes


def kind_in(attributes: Attributes, version: GroupVersionResource) -> GroupVersionKind:
    if version == attributes.resource:
        return attributes.kind
    resource = attributes.context.catalog[version]
    return (resource.subresources[attributes.subresource] if attributes.subresource else resource).kind


def convert(attributes: Attributes, version: GroupVersionResource) -> Attributes:
    """The write as if it had been sent to this equivalent resource. If it was, these are the same attributes."""
    if version == attributes.resource:
        return attributes
    return replace(
        attributes,
        resource=version,
        kind=kind_in(attributes, version),
        object=convert_object(attributes.object, attributes, version),
        old_object=convert_object(attributes.old_object, attributes, version),
    )


def convert_object(obj: Object, attributes: Attributes, version: GroupVersionResource) -> Object:
    """`obj` is of the attributes' kind, and is not changed."""
    if not obj or kind_in(attributes, version) == attributes.kind:  # a Scale is the same in every version
        return obj
    catalog = attributes.context.catalog
    return codec.convert(catalog[attributes.resource], catalog[version], obj)
