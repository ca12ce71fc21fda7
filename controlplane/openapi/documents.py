"""The documents of a catalog: one in v3 for each group version, and one in v2 for them all.

Only encoded parts are kept, one for each version of a definition, and a request joins them. A hash comes from what a
document is built of, so the index needs no document, and what a new catalog leaves unchanged is not built again.
"""

import hashlib
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from importlib.resources import files
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import orjson

from controlplane.openapi import builder, builtin, protobuf, routes
from controlplane.openapi.builder import Options, Part
from controlplane.version import KUBERNETES_RELEASE
from resources.machinery.gates import FeatureGates, Gate
from resources.registry.catalog import Catalog
from resources.registry.resource import Definition, Resource

logger = logging.getLogger(__name__)


class Format(NamedTuple):
    name: str
    v2: bool
    piece: Callable[[str, Any], Any]  # encodes a value, given its message, for use inside another
    whole: Callable[[Any], bytes]

    gates_off: frozenset[Gate] = frozenset()

    @property
    def options(self) -> Options:
        return Options(v2=self.v2, gates_off=self.gates_off)


def _json_piece(_message: str, value: Any) -> orjson.Fragment:
    return orjson.Fragment(bytes(memoryview(orjson.dumps(value))))  # The copy lets go of orjson's spare capacity.


V3_JSON = Format("v3", False, _json_piece, orjson.dumps)
V2_JSON = Format("v2", True, _json_piece, orjson.dumps)
V2_PROTOBUF = Format("v2-protobuf", True, protobuf.encode, partial(protobuf.encode, "Document"))


class _Source:
    """One version of a definition, or the built-in resources of one group version."""

    def __init__(self, key: str, build: Callable[[Options], Part]) -> None:
        self.key = key  # changes whenever the part does
        self._build = build
        self._parts: dict[Format, Part] = {}
        self._building = threading.Lock()

    def part(self, form: Format) -> Part:
        if form not in self._parts:
            with self._building:  # Clients that start together would each build it.
                if form not in self._parts:
                    self._parts[form] = self._encoded(form)
        return self._parts[form]

    def _encoded(self, form: Format) -> Part:
        try:
            part = self._build(form.options)
            return part._replace(
                paths={path: form.piece("PathItem", item) for path, item in part.paths.items()},
                schemas={name: form.piece("Schema", schema) for name, schema in part.schemas.items()},
            )
        except Exception:  # One definition must not take the other kinds' documents with it.
            logger.exception("Left out of OpenAPI %s: %s", form.name, self.key)
            return Part({}, {}, frozenset())


@dataclass(frozen=True)
class Document:
    sources: tuple[_Source, ...]
    form: Format

    @cached_property
    def hash(self) -> str:
        keys = "\n".join([self.form.name, *(source.key for source in self.sources)])
        return hashlib.sha512(_builder_digest(self.form.gates_off) + keys.encode()).hexdigest().upper()

    @property
    def encoded(self) -> bytes:
        whole = builder.joined(source.part(self.form) for source in self.sources)
        shared = {name: _builtin_schema(name, self.form) for name in builtin.with_references(whole.builtin_types)}
        return self.form.whole(self.form.options.dialect.document(whole.paths, whole.schemas | shared))


# A source lives for as long as the latest documents hold it.
_definition_sources: WeakValueDictionary[str, _Source] = WeakValueDictionary()


@lru_cache(maxsize=2)
def documents(gates: FeatureGates, catalog: Catalog) -> dict[str, Document]:
    """The v3 documents by path, such as `apis/apps/v1`."""
    builtins: defaultdict[str, list[Resource]] = defaultdict(list)
    sources: defaultdict[str, list[_Source]] = defaultdict(list)
    for resource in catalog:
        group, version, _ = resource.name
        if resource.definition:
            sources[routes.prefix(group, version)].append(_definition_source(resource.definition, resource))
        else:
            builtins[routes.prefix(group, version)].append(resource)
    for path, resources in builtins.items():
        sources[path].append(_builtin_source(tuple(resources)))
    return {path: _document(sources[path], V3_JSON._replace(gates_off=gates.off)) for path in sorted(sources)}


def v2_document(gates: FeatureGates, catalog: Catalog, form: Format) -> Document:
    return _document(
        chain.from_iterable(document.sources for document in documents(gates, catalog).values()),
        form._replace(gates_off=gates.off),
    )


def _document(sources: Iterable[_Source], form: Format) -> Document:
    # In order, since every worker must give the same bytes.
    return Document(tuple(sorted(sources, key=attrgetter("key"))), form)


def _definition_source(definition: Definition, resource: Resource) -> _Source:
    version = resource.name.version
    actions = {
        name: builder.Action(hook.description, hook.arguments, hook.result)
        for name, subresource in resource.subresources.items()
        if (hook := subresource.hook)
    }
    key = f"{definition.name} {version} {definition.digest}"
    if actions:  # They come from code, and so may change while the definition does not.
        key += f" {hashlib.sha256(repr(actions).encode()).hexdigest()}"
    return _definition_sources.get(key) or _definition_sources.setdefault(
        key, _Source(key, lambda options: builder.definition_part(definition.load(), version, options, actions))
    )


@cache
def _builtin_source(resources: tuple[Resource, ...]) -> _Source:
    group, version, _ = resources[0].name
    apis = list(map(builtin.resource_api, resources))

    def build(options: Options) -> Part:
        operations = (routes.operations(api, options.gates_off) for api in apis)
        return builder.routes_part(chain([routes.discovery(group, version)], *operations), options.dialect)

    return _Source(f"{routes.prefix(group, version)} {hashlib.sha256(repr(apis).encode()).hexdigest()}", build)


@cache
def _builtin_schema(name: str, form: Format) -> Any:
    return form.piece("Schema", form.options.dialect.builtin_schema(builtin.schema(name)))


@cache
def _builder_digest(gates_off: frozenset[Gate]) -> bytes:
    """Clients keep a document while its hash stands, so an upgrade or a gate that may change one must change that."""
    own = sorted((entry for entry in files(__package__).iterdir() if entry.is_file()), key=lambda entry: entry.name)
    digest = hashlib.sha512(" ".join([KUBERNETES_RELEASE, *sorted(gates_off)]).encode())
    for source in (*own, files("resources.facts").joinpath("schemas.json")):
        digest.update(source.read_bytes())
    return digest.digest()
