"""Gives a backup of release 0.1.0 the present names, since a host project may have tables with the old ones."""

from typing import Any

from controlplane.backup.archive import Migration

_RENAMING = ("resources", "0003_prefixed_tables")
# None of these changes a row.
_IMPLIED = {("resources", "0002_terms_of_object"), _RENAMING, ("controlplane", "0002_restores_and_reports")}
_TABLES = ("counter", "log", "objects", "terms")
_COUNTER_COLUMNS = {"watch_mark": "compacted_revision", "mirrored": "cache_generation"}


def migrations(held: frozenset[Migration]) -> frozenset[Migration]:
    return held if _RENAMING in held else held | _IMPLIED


def heading(held: frozenset[Migration], entry: dict[str, Any]) -> tuple[str, list[str]]:
    """The table and its columns."""
    if _RENAMING in held or entry["table"] not in _TABLES:
        return entry["table"], entry["columns"]
    return f"controlplane_{entry['table']}", [_COUNTER_COLUMNS.get(name, name) for name in entry["columns"]]
