"""The built-in admission plugins. None imports another."""
