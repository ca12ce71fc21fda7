"""The schemas of custom resources: pruning, defaulting and validation, each compiled once into closures."""

from resources.schema.custom.patterns import pattern_fault
from resources.schema.custom.schema import CustomSchema, unknown_fields, validate_value

__all__ = ["CustomSchema", "pattern_fault", "unknown_fields", "validate_value"]
