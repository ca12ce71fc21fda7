"""The functions that Kubernetes offers to CEL, a module per library.

Compile through `Environment(variables, descriptor_pool)`: a plain list of extensions can give neither two-variable
macros, nor opaque types, nor optional results.
"""

from resources.schema.cel.libraries.environment import Environment

__all__ = ["Environment"]
