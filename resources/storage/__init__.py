"""The only code that touches the object tables."""
