"""The life of a CustomResourceDefinition: it gets its names, is established, and takes its objects with it."""

from controlplane.controllers.definitions import clean_up, naming
from controlplane.workqueue.controller import Controller


def controllers() -> list[Controller]:
    return [naming.controller(), clean_up.CONTROLLER]
