"""Keeps a deleted VolumeAttributesClass until no claim or volume names it."""

from collections.abc import Iterator

from controlplane.controllers.protection import Protection
from controlplane.workqueue.controller import Controller
from resources.client import Client
from resources.deletion.claims import attributes_class_references
from resources.deletion.finalizers import ATTRIBUTES_CLASS_PROTECTION
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, VOLUME_ATTRIBUTES_CLASSES, ObjectKey
from resources.storage.rows import Change, ChangeType


def classes_given_up(client: Client, change: Change) -> Iterator[ObjectKey]:
    if change.old is not None:
        kept = set() if change.type is ChangeType.DELETED else attributes_class_references(change.object)
        yield from (ObjectKey("", term.value) for term in attributes_class_references(change.old) - kept)


def controllers() -> list[Controller]:
    classes = Protection(resource=VOLUME_ATTRIBUTES_CLASSES, finalizer=ATTRIBUTES_CLASS_PROTECTION)
    return [classes.controller(dict.fromkeys((PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES), classes_given_up))]
