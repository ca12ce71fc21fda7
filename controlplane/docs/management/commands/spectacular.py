"""drf-spectacular's command. Listing its app in the settings would import it at every start."""

from drf_spectacular.management.commands.spectacular import Command

__all__ = ["Command"]
