"""The kinds that definitions add. They take the same write path as the built-in ones."""
