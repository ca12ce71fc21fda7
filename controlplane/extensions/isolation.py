"""Runs an extension's part of a request: off the event loop, on copies, so that a fault fails that request alone."""

import copy
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from django.db import connections, transaction

from admission import versions
from admission.plugin import MutatingPlugin, Plugin
from controlplane.extensions import typed
from controlplane.workqueue import events, redaction
from controlplane.workqueue.noting_client import noting_secrets
from resources.client import Client
from resources.concurrency.event_loop import off_loop
from resources.concurrency.slots import Bulkhead
from resources.machinery import meta
from resources.machinery.errors import BadRequest, Forbidden, Invalid
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS, GroupVersionResource, ObjectKey
from resources.registry.context import Attributes
from resources.registry.execution import ExtensionFailure

T = TypeVar("T")

THREADS = 16

logger = logging.getLogger(__name__)


class Isolator:
    """One for each plugin and strategy. One that hangs holds up only its own requests."""

    def __init__(self, client: Client, component: str, title: str) -> None:
        self._client, self._component, self._title = client, component, title
        self._bulkhead = Bulkhead(THREADS, "extension")

    def run(self, resource: GroupVersionResource, key: ObjectKey, work: Callable[[], T], *secrets: Object) -> T:
        return self._bulkhead.run(lambda: self._contain(resource, key, work, secrets))

    def plugin_hook(self, plugin: Plugin, hook: Callable[[Attributes], object], attributes: Attributes) -> None:
        mutates = isinstance(plugin, MutatingPlugin) and hook == plugin.admit
        if (plane := attributes.context.plane).store is not plugin.client.store:
            # The write has joined a project's transaction. The plugin's client must too, or it would wait for that.
            plugin, outside = copy.copy(plugin), self._client
            joined = replace(outside, plane=plane, new_context=lambda: replace(outside.new_context(), plane=plane))
            plugin.client = typed.client_taking_classes(noting_secrets(joined))
            hook = getattr(plugin, "admit" if mutates else "validate")
        shown = versions.convert(attributes, _version_for(plugin, attributes))

        def work() -> Object:
            own = replace(shown, object=meta.clone(shown.object), old_object=meta.clone(shown.old_object))
            hook(own)
            # What is not JSON fails here, as the plugin's fault.
            return meta.clone({**own.object}) if mutates else shown.object

        secrets = (shown.object, shown.old_object) if attributes.resource == SECRETS else ()
        result = self.run(attributes.resource, ObjectKey(attributes.namespace, attributes.name), work, *secrets)
        if not meta.same(result, shown.object):
            attributes.object = versions.convert_object(result, shown, attributes.resource)

    def _contain(
        self, resource: GroupVersionResource, key: ObjectKey, work: Callable[[], T], secrets: Sequence[Object]
    ) -> T:
        with redaction.remembering(*secrets):
            try:
                return work()
            except (Forbidden, Invalid, BadRequest) as refusal:
                raise redaction.shown_to_caller(refusal) from None
            except (Exception, SystemExit) as raised:
                error = redaction.shown(raised)
        message = f"{self._title} failed: {type(error).__name__}: {error}"[: events.LONGEST_MESSAGE]
        logger.error("%s failed on %r", self._title, str(key), exc_info=error)
        for connection in connections.all(initialized_only=True):
            if not connection.in_atomic_block:  # A transaction here belongs to a project's code that called a client.
                connection.close_if_unusable_or_obsolete()
        record: Callable[[], None] = partial(
            events.record_failure, self._client, self._component, resource, key, message
        )
        if self._client.store.connection.in_atomic_block:  # The event's write would wait for that transaction.
            record = partial(transaction.on_commit, record, self._client.store.alias)
        raise ExtensionFailure(message, report=partial(off_loop, record))


def _version_for(plugin: Plugin, attributes: Attributes) -> GroupVersionResource:
    """A plugin that names one version would misread the fields of another, and let through what it should refuse."""
    if not plugin.resources or attributes.resource in plugin.resources:
        return attributes.resource
    known = (each.name for each in attributes.context.catalog.equivalents(attributes.resource))
    return next((name for name in known if name in plugin.resources), attributes.resource)
