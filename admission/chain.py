"""The chain of plugins that each write passes: all that mutate, in order, and later all that validate."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from admission.plugin import MutatingPlugin, Plugin, Reinvocation, ValidatingPlugin
from resources.client import Client
from resources.machinery.field import show
from resources.machinery.names import GroupVersionResource
from resources.registry.context import Attributes, Operation

P = TypeVar("P", bound=Plugin)

REMEMBERED_ROUTES = 4096


class _Phase(Generic[P]):
    """The plugins of one phase. Finding those that handle a write costs one look-up."""

    def __init__(self, plugins: Sequence[P]) -> None:
        self._plugins = plugins
        self.handling = lru_cache(REMEMBERED_ROUTES)(self._handling)

    def _handling(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> Sequence[P]:
        return [plugin for plugin in self._plugins if plugin.handles(operation, resource, subresource)]


class Chain:
    def __init__(self, plugins: Iterable[Plugin]) -> None:
        self.plugins = tuple(plugins)
        self._mutating = _Phase([plugin for plugin in self.plugins if isinstance(plugin, MutatingPlugin)])
        self._validating = _Phase([plugin for plugin in self.plugins if isinstance(plugin, ValidatingPlugin)])

    def admit(self, attributes: Attributes) -> bool:
        plugins = self._mutating.handling(attributes.operation, attributes.resource, attributes.subresource)
        changed = False
        reinvocations: dict[MutatingPlugin, Reinvocation] = {}
        for plugin in plugins:
            if (outcome := plugin.admit(attributes)) is not False:
                changed = True
                if callable(outcome):
                    reinvocations[plugin] = outcome
        for plugin in plugins if reinvocations else ():
            if plugin in reinvocations:
                reinvocations[plugin]()
            else:
                plugin.admit(attributes)
        return changed

    def validate(self, attributes: Attributes) -> None:
        for plugin in self._validating.handling(attributes.operation, attributes.resource, attributes.subresource):
            plugin.validate(attributes)

    def readiness_checks(self) -> Mapping[str, Callable[[], bool]]:
        """By the name under which `/readyz` lists each."""
        return {f"admission-{plugin.name}": plugin.ready for plugin in self.plugins}


def load_chain(
    paths: Iterable[str], disabled_names: Collection[str], configuration: Mapping[str, Any], client: Client
) -> Chain:
    """Build the plugins at these dotted paths. `configuration` holds the settings of each under its name."""
    classes: dict[str, type[Plugin]] = {}
    for plugin_class in map(_import_plugin, paths):
        if plugin_class.name in classes:
            raise ImproperlyConfigured(f"two admission plugins are named {plugin_class.name}")
        classes[plugin_class.name] = plugin_class
    for name in (*disabled_names, *configuration):
        if name not in classes:
            raise ImproperlyConfigured(f"unknown admission plugin {show(name)}; the plugins are {', '.join(classes)}")
    enabled = (name for name in classes if name not in disabled_names)
    return Chain(_build(classes[name], configuration.get(name, {}), client) for name in enabled)


def _import_plugin(path: str) -> type[Plugin]:
    try:
        found = import_string(path)
    except ImportError as error:
        raise ImproperlyConfigured(f"cannot load the admission plugin {path}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, MutatingPlugin | ValidatingPlugin)):
        raise ImproperlyConfigured(f"{path} is neither a MutatingPlugin nor a ValidatingPlugin")
    return found


def _build(plugin_class: type[Plugin], configuration: Any, client: Client) -> Plugin:
    subject = f"the admission plugin {plugin_class.name}"
    if not isinstance(configuration, Mapping):
        raise ImproperlyConfigured(f"{subject} needs a mapping of settings, not {show(configuration)}")
    plugin = plugin_class(client, configuration)
    if faults := list(plugin.check()):
        raise ImproperlyConfigured(f"{subject} {'; '.join(faults)}")
    return plugin


class _NotYetLoaded(Chain):
    """Lets plugins read through their client while they are checked, and lets no write pass unadmitted."""

    def admit(self, attributes: Attributes) -> bool:
        raise ImproperlyConfigured("nothing can be written before the admission chain is installed")


_installed: Chain = _NotYetLoaded(())


def install(chain: Chain) -> None:
    """Make this the chain of the process."""
    global _installed
    _installed = chain


def installed() -> Chain:
    return _installed
