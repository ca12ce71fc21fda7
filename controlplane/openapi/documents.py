"""The documents of a catalog, one per group version.

A document's hash comes from what it is built of, so the index needs no document, and a group version that a new
catalog leaves unchanged keeps both its hash and its bytes.
"""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from itertools import chain
from weakref import WeakValueDictionary

import orjson

from controlplane.openapi import builtin, routes, v3
from controlplane.openapi.routes import ResourceApi
from controlplane.version import KUBERNETES_RELEASE
from resources.registry.catalog import Catalog


@dataclass(frozen=True)
class Document:
    apis: tuple[ResourceApi, ...]  # of one group version
    hash: str

    @cached_property
    def encoded(self) -> bytes:
        group, version, _ = self.apis[0].name
        operations = chain([routes.discovery(group, version)], *map(routes.operations, self.apis))
        return orjson.dumps(v3.document(operations, builtin.schema))


_by_hash: WeakValueDictionary[str, Document] = WeakValueDictionary()


@lru_cache(maxsize=1)
def documents(catalog: Catalog) -> dict[str, Document]:
    """By path, such as `apis/apps/v1`."""
    grouped = defaultdict(list)
    for resource in catalog:
        grouped[routes.prefix(resource.name.group, resource.name.version)].append(builtin.resource_api(resource))
    return {path: _document(tuple(grouped[path])) for path in sorted(grouped)}


def _document(apis: tuple[ResourceApi, ...]) -> Document:
    digest = hashlib.sha512(_builder_digest() + repr(apis).encode()).hexdigest().upper()
    return _by_hash.setdefault(digest, Document(apis, digest))


@cache
def _builder_digest() -> bytes:
    """Clients keep a document for as long as its hash stands, so an upgrade that may change one must change that."""
    own = sorted((entry for entry in files(__package__).iterdir() if entry.is_file()), key=lambda entry: entry.name)
    digest = hashlib.sha512(KUBERNETES_RELEASE.encode())
    for source in (*own, files("resources.facts").joinpath("schemas.json")):
        digest.update(source.read_bytes())
    return digest.digest()
