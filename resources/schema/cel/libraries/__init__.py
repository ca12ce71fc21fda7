"""The functions that Kubernetes offers to CEL, a module per library.

`Environment` declares them to the type checker, and `dispatch` finds them for the evaluator.
"""

from resources.schema.cel.libraries.environment import Environment

__all__ = ["Environment"]
