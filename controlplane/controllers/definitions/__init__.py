"""The life of a CustomResourceDefinition: it gets its names, is established, and takes its objects with it."""

from controlplane.controllers.definitions import clean_up, naming

CONTROLLERS = [naming.CONTROLLER, clean_up.CONTROLLER]
