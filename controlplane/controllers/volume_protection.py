"""Keeps a deleted volume until it is no longer bound to a claim."""

from controlplane.controllers.protection import Protection
from controlplane.workqueue.controller import Controller
from resources.deletion.finalizers import VOLUME_PROTECTION
from resources.machinery.names import PERSISTENT_VOLUMES


def controllers() -> list[Controller]:
    return [Protection(resource=PERSISTENT_VOLUMES, finalizer=VOLUME_PROTECTION).controller({})]
