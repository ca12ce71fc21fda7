"""Django finds commands here only under our own settings, which install this package as an app."""
