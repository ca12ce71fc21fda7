"""Finds the extensions and puts their parts in place. Every fault is one ImproperlyConfigured that names its source."""

import inspect
import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, NamedTuple

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import module_has_submodule

from admission.chain import Addition
from admission.plugin import MutatingPlugin, Plugin, ValidatingPlugin
from controlplane import extensions
from controlplane.auth.default_roles import extend_default_role
from controlplane.extensions import definitions, typed
from controlplane.extensions.isolation import Isolator
from controlplane.extensions.kind import Kind
from controlplane.workqueue.controller import Controller
from controlplane.workqueue.noting_client import noting_secrets
from resources.client import Client
from resources.kinds.custom.extended import Runner
from resources.machinery import meta
from resources.machinery.conditions import find_condition
from resources.machinery.errors import Conflict, StatusError
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, GroupVersionResource, ObjectKey
from resources.registry.context import Operation

if TYPE_CHECKING:
    from controlplane.app import ControlPlane
    from controlplane.extensions.typed.resource import Resource

ENTRY_POINT_GROUP = "controlplane.extensions"
_NAMING_ATTEMPTS = 100
_LISTS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "KINDS": ("instances of Kind", lambda item: isinstance(item, Kind)),
    "PLUGINS": (
        "subclasses of MutatingPlugin or ValidatingPlugin",
        lambda item: isinstance(item, type) and issubclass(item, MutatingPlugin | ValidatingPlugin),
    ),
    "CONTROLLERS": ("instances of Controller", lambda item: isinstance(item, Controller)),
}

logger = logging.getLogger(__name__)


class Extension(NamedTuple):
    name: str
    kinds: Sequence[Kind]
    plugins: Sequence[type[Plugin]]
    controllers: Sequence[Controller]
    classes: Sequence["type[Resource]"] = ()  # of typed kinds, which `_with_typed` adds to the kinds and controllers


def load(plane: "ControlPlane") -> list[Addition]:
    """Serve the kinds, register the controllers, and return the plugins for the chain.

    Call it before anything reads the catalog.
    """

    def client_named(name: str) -> Client:
        return plane.system_client(name, manager=name)

    found, definers = _with_typed(list(_find(plane.config.extensions))), dict[str, str]()
    for extension in found:
        with _blaming(extension.name):
            for kind in extension.kinds:
                if (name := kind.resource.group_resource) in definers:
                    raise ImproperlyConfigured(f"{name} is already defined by {definers[name]}")
                definers[name] = extension.name
                _install_hooks(plane, extension.name, kind)
                for warning in kind.warnings():
                    logger.warning("In the extension %s, %s.", extension.name, warning)
            _register(plane, extension.controllers)
    for extension in found:
        with _blaming(extension.name):
            for kind in extension.kinds:
                _serve(extension.name, kind, client_named(extension.name))
    return [_addition(each.name, plugin, client_named(plugin.name)) for each in found for plugin in each.plugins]


def kinds_of(plane: "ControlPlane", name: str) -> Sequence[Kind]:
    """Import one extension, and put nothing in place but the code that reads and writes its kinds' objects."""
    with _blaming(name):
        extension = _read(name, _sources([name])[name]())
    kinds = _with_typed([extension])[0].kinds
    for kind in kinds:
        _install_hooks(plane, name, kind)
    return kinds


def declared_kinds(modules: Sequence[str]) -> list[Kind]:
    """Those that a server with these extensions would serve. Nothing is put in place, and no database is opened."""
    return [kind for extension in _with_typed(list(_find(modules))) for kind in extension.kinds]


def _install_hooks(plane: "ControlPlane", extension: str, kind: Kind) -> None:
    def parts(name: str, title: str) -> tuple[Client, Runner]:
        isolator = Isolator(plane.system_client(extension, manager=extension), extension, title)
        return noting_secrets(plane.system_client(name, manager=name)), isolator.run

    plane.custom_kinds.hooks[kind.resource.group_resource] = kind.hooks(parts)


def modules_of_apps() -> list[str]:
    """The name of each installed app's `kinds` module. `resources.kinds` holds the built-in kinds instead."""
    others = (each for each in apps.get_app_configs() if each.name != "resources")
    return [f"{each.name}.kinds" for each in others if module_has_submodule(each.module, "kinds")]


def read_app_module(name: str) -> Extension:
    """It may declare nothing, since an app that knows nothing of us may have a module of that name."""
    with _blaming(name):
        return _read(name, import_module(name), may_be_empty=True)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ImproperlyConfigured(f"cannot load the extension {name}: {_describe(name, error)}") from error


def _describe(name: str, error: BaseException) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, ImproperlyConfigured | StatusError):
        return text
    package = name.partition(":")[0].partition(".")[0]
    places = [
        f" ({frame.f_code.co_filename}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == package
    ]
    return f"{type(error).__name__}: {text}{''.join(places[-1:])}"


@cache
def _installed() -> list[EntryPoint]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name)


def _sources(modules: Sequence[str]) -> dict[str, Callable[[], object]]:
    if modules and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # last, so that no file there takes the place of a library
    sources: dict[str, Callable[[], object]] = {point.value: point.load for point in _installed()}
    return sources | {name: partial(import_module, name) for name in modules if name not in sources}


def _find(modules: Sequence[str]) -> Iterator[Extension]:
    named = _sources(modules)
    for name, source in named.items():
        with _blaming(name):
            extension = _read(name, source())
        yield extension
    yield from (read_app_module(name) for name in modules_of_apps() if name not in named)


def _read(name: str, module: object, *, may_be_empty: bool = False) -> Extension:
    classes = typed.classes_in(module)
    if not (may_be_empty or classes or any(hasattr(module, title) for title in _LISTS)):
        raise ImproperlyConfigured(f"it has no subclass of Resource, and none of the lists {', '.join(_LISTS)}")
    for title, (wanted, fits) in _LISTS.items():
        items = getattr(module, title, ())
        if not isinstance(items, list | tuple) or not all(map(fits, items)):
            raise ImproperlyConfigured(f"{title} must be a list of {wanted}")
    extension = Extension(name, *(getattr(module, title, ()) for title in _LISTS))._replace(classes=classes)
    for plugin in extension.plugins:
        _check_plugin(plugin)
    return extension


def _with_typed(found: list[Extension]) -> list[Extension]:
    """One extension may add to another's class, so this follows all the imports. A class is served once."""
    owners = {cls: each.name for each in reversed(found) for cls in each.classes}
    owners |= {cls: cls.__module__ for cls in owners if any(each.name == cls.__module__ for each in found)}
    completed = []
    for extension in found:
        with _blaming(extension.name):
            kinds, controllers = typed.parts_of([cls for cls in extension.classes if owners[cls] == extension.name])
        all_kinds, all_controllers = (
            [*extension.kinds, *kinds],
            [*map(typed.taking_classes, extension.controllers), *controllers],
        )
        completed.append(extension._replace(kinds=all_kinds, controllers=all_controllers))
    return completed


def _check_plugin(plugin: type[Plugin]) -> None:
    if not all(isinstance(each, GroupVersionResource) for each in plugin.resources or ()):
        raise ImproperlyConfigured(f"{plugin.name}.resources must be a set of GroupVersionResource")
    if not set(plugin.operations) <= set(Operation):
        raise ImproperlyConfigured(f"{plugin.name}.operations must be a set of Operation")
    for base, name in ((MutatingPlugin, "admit"), (ValidatingPlugin, "validate")):
        if issubclass(plugin, base):
            hook = getattr(plugin, name)
            # The body of a coroutine or a generator would never run, and so every write would pass.
            if hook is getattr(base, name) or inspect.iscoroutinefunction(hook) or inspect.isgeneratorfunction(hook):
                raise ImproperlyConfigured(f"{plugin.name} needs a method {name}, with no `async` or `yield`")


def _register(plane: "ControlPlane", controllers: Iterable[Controller]) -> None:
    for controller in controllers:
        if controller.name in plane.controllers:
            raise ImproperlyConfigured(f"two controllers are named {controller.name!r}")
        plane.controllers[controller.name] = replace(controller, manager=controller.name)


def _serve(extension: str, kind: Kind, client: Client) -> None:
    from controlplane.controllers.definitions import naming

    name = kind.resource.group_resource
    definitions.apply_at_start(client, extension, kind)
    for role, rules in kind.roles.items():
        extend_default_role(client, role, name, rules)
    # The controllers have yet to start, and the kind must be served by the time the server is ready.
    for _ in range(_NAMING_ATTEMPTS):
        with suppress(Conflict):  # The controller of a server that is already running may be doing the same.
            naming.reconcile(client, ObjectKey("", kind.resource.group))
            break
    accepted = find_condition(client.get(CUSTOM_RESOURCE_DEFINITIONS, ObjectKey("", name)), "NamesAccepted")
    if meta.dig(accepted, "status") != "True":
        raise ImproperlyConfigured(f"the names of {name} are {meta.dig(accepted, 'message')}")


def _addition(extension: str, plugin: type[Plugin], client: Client) -> Addition:
    isolator = Isolator(client, plugin.name, f"the admission plugin {plugin.name}")
    return Addition(
        plugin, typed.client_taking_classes(noting_secrets(client)), isolator.plugin_hook, partial(_blaming, extension)
    )


def _public(client: Client) -> extensions.Client:
    """Has mypy prove that the real client keeps the promises of the public one."""
    return client
