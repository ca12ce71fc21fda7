"""The chain of plugins that each write passes: all that mutate, in order, and later all that validate."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from typing import Any, NamedTuple

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from admission.plugin import MutatingPlugin, Plugin, Reinvocation, ValidatingPlugin
from resources.client import Client
from resources.machinery.field import show
from resources.machinery.names import GroupVersionResource
from resources.registry.context import Attributes, Context, Operation
from resources.registry.list import Page
from resources.registry.options import DeleteOptions
from resources.registry.resource import Resource

Hook = Callable[[Attributes], Any]
HookRunner = Callable[[Plugin, Hook, Attributes], None]

REMEMBERED_ROUTES = 4096
# Extensions' plugins go before this one, so that webhooks, policies and quotas judge what they leave.
FOLLOWS_ADDITIONS = "MutatingAdmissionWebhook"


class Addition(NamedTuple):
    """An extension's plugin."""

    plugin_class: type[Plugin]
    client: Client
    run_hook: HookRunner
    blaming: Callable[[], AbstractContextManager[None]]  # names the extension in whatever fails inside it


class _Phase:
    """The hooks of one phase. Finding those that handle a write costs one look-up."""

    def __init__(self, hooks: Iterable[tuple[Plugin, Hook]], runners: Mapping[str, HookRunner]) -> None:
        self._hooks = [
            (plugin, partial(runners[plugin.name], plugin, hook) if plugin.name in runners else hook)
            for plugin, hook in hooks
        ]
        self.handling = lru_cache(REMEMBERED_ROUTES)(self._handling)

    def _handling(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> Sequence[Hook]:
        return [hook for plugin, hook in self._hooks if plugin.handles(operation, resource, subresource)]


class Chain:
    def __init__(self, plugins: Iterable[Plugin], runners: Mapping[str, HookRunner] | None = None) -> None:
        """The hooks of a plugin that is named in `runners` are called through its runner."""
        self.plugins, runners = tuple(plugins), runners or {}
        mutating = ((each, each.admit) for each in self.plugins if isinstance(each, MutatingPlugin))
        validating = ((each, each.validate) for each in self.plugins if isinstance(each, ValidatingPlugin))
        self._mutating, self._validating = _Phase(mutating, runners), _Phase(validating, runners)
        self.built_in: Chain = Chain(each for each in self.plugins if each.name not in runners) if runners else self

    def admit(self, attributes: Attributes) -> bool:
        hooks = self._mutating.handling(attributes.operation, attributes.resource, attributes.subresource)
        changed = False
        reinvocations: dict[Hook, Reinvocation] = {}
        for hook in hooks:
            if (outcome := hook(attributes)) is not False:
                changed = True
                if callable(outcome):
                    reinvocations[hook] = outcome
        for hook in hooks if reinvocations else ():
            if hook in reinvocations:
                reinvocations[hook]()
            else:
                hook(attributes)
        return changed

    def validate(self, attributes: Attributes) -> None:
        for hook in self._validating.handling(attributes.operation, attributes.resource, attributes.subresource):
            hook(attributes)

    def validate_collection(self, context: Context, resource: Resource, page: Page, options: DeleteOptions) -> None:
        for plugin in self.plugins:
            if isinstance(plugin, ValidatingPlugin) and plugin.handles(Operation.DELETE, resource.name, ""):
                plugin.validate_collection(context, resource, page, options)

    def readiness_checks(self) -> Mapping[str, Callable[[], bool]]:
        """By the name under which `/readyz` lists each."""
        return {f"admission-{plugin.name}": plugin.ready for plugin in self.plugins}


def load_chain(
    paths: Iterable[str],
    disabled_names: Collection[str],
    configuration: Mapping[str, Any],
    client: Client,
    additions: Sequence[Addition] = (),
    *,
    enabled_names: Collection[str] = (),
    built_in_names: Collection[str] = (),
) -> Chain:
    """Build the plugins at these dotted paths. `configuration` holds the settings of each under its name.

    `enabled_names` are only checked. A built-in plugin may be named anywhere, even if it is not among the paths.
    """
    listed = list(map(_import_plugin, paths))
    position = next((at for at, each in enumerate(listed) if each.name == FOLLOWS_ADDITIONS), len(listed))
    names: list[str] = []
    for plugin_class in listed:
        _claim_name(names, plugin_class)
    for addition in additions:
        with addition.blaming():
            _claim_name(names, addition.plugin_class)
    known = dict.fromkeys((*built_in_names, *names))
    for name in (*enabled_names, *disabled_names, *configuration):
        if name not in known:
            raise ImproperlyConfigured(f"unknown admission plugin {show(name)}; the plugins are {', '.join(known)}")
        if name in enabled_names and name in disabled_names:
            raise ImproperlyConfigured(f"the admission plugin {name} is both enabled and disabled")

    def build(classes: Iterable[type[Plugin]], client: Client) -> list[Plugin]:
        enabled = (each for each in classes if each.name not in disabled_names)
        return [_build(each, configuration.get(each.name, {}), client) for each in enabled]

    plugins = build(listed[:position], client)
    for addition in additions:
        with addition.blaming():
            plugins += build([addition.plugin_class], addition.client)
    plugins += build(listed[position:], client)
    return Chain(plugins, {addition.plugin_class.name: addition.run_hook for addition in additions})


def _claim_name(names: list[str], plugin_class: type[Plugin]) -> None:
    if plugin_class.name in names:
        raise ImproperlyConfigured(f"two admission plugins are named {plugin_class.name}")
    names.append(plugin_class.name)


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


class NotYetLoaded(Chain):
    """Lets plugins read through their client while they are checked, and lets no write pass unadmitted."""

    def admit(self, attributes: Attributes) -> bool:
        raise ImproperlyConfigured("nothing can be written before the admission chain is installed")
