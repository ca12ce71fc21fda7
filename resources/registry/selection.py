"""Which objects a list or a watch is about."""

from dataclasses import dataclass

from django.utils.functional import cached_property

from resources.machinery import meta
from resources.machinery.errors import BadRequest
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.machinery.selectors import Selector
from resources.registry import codec
from resources.registry.resource import Resource
from resources.registry.strategy import FieldReader, reads
from resources.storage import query
from resources.storage.query import Term
from resources.storage.rows import Row

_NAME, _NAMESPACE = "metadata.name", "metadata.namespace"
_METADATA_FIELDS = {_NAME: reads(_NAME), _NAMESPACE: reads(_NAMESPACE)}


@dataclass(frozen=True)
class Selection:
    resource: Resource
    scope: str  # the namespace in the path, or "" for all of them
    labels: Selector
    fields: Selector

    def __post_init__(self) -> None:
        for requirement in self.fields.requirements:
            if requirement.key not in self._readers:
                supported = ", ".join(self._readers)
                raise BadRequest(f"field label not supported: {show(requirement.key)}; use one of {supported}")

    @cached_property
    def _readers(self) -> dict[str, FieldReader]:
        return {**_METADATA_FIELDS, **self.resource.strategy.selectable_fields}

    @cached_property
    def _field_values(self) -> dict[str, str]:
        return dict(self.fields.equalities())

    @cached_property
    def namespace(self) -> str | None:
        """The one namespace that can match, if there is such a one."""
        return self.scope or (self._field_values.get(_NAMESPACE) if self.resource.namespaced else None) or None

    @cached_property
    def key(self) -> ObjectKey | None:
        """The one object that can match, if there is such a one."""
        name = self._field_values.get(_NAME)
        return (
            ObjectKey(self.namespace or "", name) if name and (self.namespace or not self.resource.namespaced) else None
        )

    @cached_property
    def terms(self) -> list[Term]:
        """Index entries that every match has."""
        indexed = self.resource.strategy.indexed_fields if self.resource.stored is self.resource else ()
        labels = () if self.resource.converts_labels else self.labels.equalities()
        return [
            *(query.field_value(name, value) for name, value in self._field_values.items() if name in indexed),
            *(query.label(key, value) for key, value in labels),
        ]

    @cached_property
    def requirement_count(self) -> int:
        return len(self.labels.requirements) + len(self.fields.requirements)

    @cached_property
    def needs_conversion(self) -> bool:
        """Whether an object may match in the served version and not in the stored one, or the reverse."""
        return bool(self.fields) or self.resource.converts_labels

    def matches(self, obj: Object) -> bool:
        if not self.labels.matches(meta.labels(obj)):
            return False
        keys = (requirement.key for requirement in self.fields.requirements)
        return self.fields.matches({key: self._readers[key](obj) for key in keys})

    def filter(self, rows: list[Row]) -> list[Row]:
        if not self.requirement_count:
            return rows
        objects = codec.decode_all(self.resource, rows) if self.needs_conversion else map(Row.parse, rows)
        return [row for row, obj in zip(rows, objects, strict=True) if self.matches(obj)]
