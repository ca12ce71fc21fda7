"""The built-in kinds: strategies, defaults and table columns, by API group."""
