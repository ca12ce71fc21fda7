"""Between the versions of a custom kind, and from an older schema of one version to its present one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from resources.kinds.custom import webhook_conversion
from resources.machinery.errors import InternalError
from resources.machinery.meta import Object
from resources.schema.base import WrongShape
from resources.schema.custom import CustomSchema


@dataclass(frozen=True, kw_only=True)
class CustomConversion:
    """A `Conversion`. Versions are given as apiVersions."""

    schemas: Mapping[str, CustomSchema]
    served: str
    storage: str
    webhook: Object | None
    webhook_services: Mapping[str, str]
    in_process: Callable[[list[Object], str], list[Object]] | None = None  # an extension's functions

    @property
    def is_remote(self) -> bool:
        return self.webhook is not None or self.in_process is not None

    def to_storage(self, obj: Object) -> Object:
        (converted,) = self._convert([obj], self.storage)
        return self._under_own_schema(converted)

    def from_storage(self, objects: list[Object]) -> list[Object]:
        """An object gets the defaults of the version in which it is stored, not those of the one asked for."""
        objects = list(map(self._under_own_schema, objects))
        others = [position for position, obj in enumerate(objects) if obj["apiVersion"] != self.served]
        converted = self._convert([objects[position] for position in others], self.served) if others else []
        try:
            for position, obj in zip(others, converted, strict=True):
                objects[position] = self.schemas[self.served].prune(obj)
        except WrongShape as error:
            raise InternalError.of(f"an object cannot be shown as {self.served}: {error}") from None
        return objects

    def _convert(self, objects: list[Object], api_version: str) -> list[Object]:
        if self.in_process:
            return self.in_process(objects, api_version)
        if self.webhook:
            return webhook_conversion.convert(self.webhook_services, self.webhook, objects, api_version)
        return [obj | {"apiVersion": api_version} for obj in objects]

    def _under_own_schema(self, obj: Object) -> Object:
        """An object that a later schema cannot read stays as it is, so that it can still be mended or deleted."""
        schema = self.schemas.get(obj["apiVersion"])
        try:
            return schema.decode(obj)[0] if schema else obj
        except WrongShape:
            return obj
