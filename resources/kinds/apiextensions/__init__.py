"""CustomResourceDefinition."""

from resources.kinds.apiextensions.strategy import CustomResourceDefinitionStrategy, default_definition
from resources.kinds.kind import Kind
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS

__all__ = ["KINDS", "default_definition"]

KINDS = [Kind(CUSTOM_RESOURCE_DEFINITIONS, CustomResourceDefinitionStrategy())]
