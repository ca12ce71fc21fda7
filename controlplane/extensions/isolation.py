"""Runs an extension's part of a request: off the event loop, on copies, so that a fault fails that request alone."""

import copy
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from django.db import connections, transaction

from admission.plugin import MutatingPlugin, Plugin
from controlplane.workqueue import events
from controlplane.workqueue.redaction import Redactor
from resources.client import Client
from resources.concurrency.event_loop import off_loop
from resources.concurrency.slots import Bulkhead
from resources.machinery import meta
from resources.machinery.errors import Forbidden, Invalid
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

    def run(self, resource: GroupVersionResource, key: ObjectKey, work: Callable[[], T]) -> T:
        return self._bulkhead.run(lambda: self._contain(resource, key, work))

    def plugin_hook(self, plugin: Plugin, hook: Callable[[Attributes], object], attributes: Attributes) -> None:
        mutates = isinstance(plugin, MutatingPlugin) and hook == plugin.admit
        if (plane := attributes.context.plane).store is not plugin.client.store:
            # The write has joined a project's transaction. The plugin's client must too, or it would wait for that.
            plugin, outside = copy.copy(plugin), plugin.client
            plugin.client = replace(
                outside, plane=plane, new_context=lambda: replace(outside.new_context(), plane=plane)
            )
            hook = getattr(plugin, "admit" if mutates else "validate")

        def work() -> None:
            own = replace(
                attributes, object=meta.clone(attributes.object), old_object=meta.clone(attributes.old_object)
            )
            hook(own)
            if mutates:  # what is not JSON fails here, as the plugin's fault
                attributes.object = meta.clone({**own.object})

        self.run(attributes.resource, ObjectKey(attributes.namespace, attributes.name), work)

    def _contain(self, resource: GroupVersionResource, key: ObjectKey, work: Callable[[], T]) -> T:
        redactor = Redactor(resource == SECRETS)
        try:
            return work()
        except (Forbidden, Invalid):
            raise
        except (Exception, SystemExit) as raised:
            error = redactor.shown(raised)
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
