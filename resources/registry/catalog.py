"""The resources that the server serves. A catalog never changes: a new one takes its place."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from resources.machinery.errors import NotFound
from resources.machinery.names import GroupVersionKind, GroupVersionResource, split_api_version
from resources.registry.resource import Resource


class Catalog:
    def __init__(self, resources: Iterable[Resource]) -> None:
        self._by_name = {resource.name: resource for resource in resources}
        self._by_kind = {resource.kind: resource for resource in self}
        self._by_storage = {
            resource.storage_name: resource.stored for resource in self._by_name.values() if not resource.action
        }
        self._versions: dict[str, list[Resource]] = {}
        for resource in self._by_name.values():
            self._versions.setdefault(resource.storage_name, []).append(resource)

    def __iter__(self) -> Iterator[Resource]:
        """Those that clients can reach."""
        return (resource for resource in self._by_name.values() if resource.served)

    def __getitem__(self, name: GroupVersionResource) -> Resource:
        try:
            return self._by_name[name]
        except KeyError:
            raise NotFound.route() from None

    def replacing(self, by_storage_name: Mapping[str, Iterable[Resource]]) -> "Catalog":
        """A catalog in which these are all the versions of their resources."""
        return Catalog(each for versions in {**self._versions, **by_storage_name}.values() for each in versions)

    def for_kind(self, api_version: str, kind: str) -> Resource | None:
        return self._by_kind.get(GroupVersionKind(*split_api_version(api_version), kind))

    def for_owner(self, api_version: str, kind: str) -> Resource | None:
        """An owner reference may also give its kind in lower case."""
        if (found := self.for_kind(api_version, kind)) or not kind.islower():
            return found
        return next((each for each in self if (each.api_version, each.kind.kind.lower()) == (api_version, kind)), None)

    def for_storage(self, storage_name: str) -> Resource | None:
        """The resource in whose form these rows are stored."""
        return self._by_storage.get(storage_name)

    def equivalents(self, name: GroupVersionResource) -> Sequence[Resource]:
        """All the resources that show the same objects as this one, itself among them."""
        return self._versions[self[name].storage_name]
