"""Binds a keys folder to one store, so that no command works on a stale store, a copy or a stranger by mistake.

The database holds the id of its keys folder, and the folder's `store.json` says where its store is. A copy of a
database holds the same id, so only its location tells it from the original.
"""

import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import orjson
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.db.migrations.recorder import MigrationRecorder

from controlplane.config.folder import making_keys, write_private
from controlplane.database import wording
from resources.models import KeysFolder

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_SQLITE = "the SQLite file "
_EARLIER_TABLE = "keys_folder"  # in which release 0.1.0 kept the id, on PostgreSQL


@dataclass(frozen=True)
class Binding:
    """The content of `store.json`."""

    id: str  # new for each store that takes the folder over
    location: str
    relative_path: str  # of a SQLite file from the keys folder, which stays the same if they move together


def location(plane: "ControlPlane") -> str:
    """Where the configured store is, in words that are the same for every replica."""
    if plane.store.connection.vendor == "sqlite":
        return f"{_SQLITE}{_sqlite_file(plane)}"
    with plane.store.connection.cursor() as cursor:
        cursor.execute(
            "SELECT current_database(), has_function_privilege('pg_control_system()', 'EXECUTE'), coalesce("
            " (SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = to_regclass(%s)),"
            " quote_ident(current_schema()))",
            [MigrationRecorder.Migration._meta.db_table],
        )
        name, may_identify, schema = cursor.fetchone()
        if not may_identify:
            return f"the PostgreSQL database {name} (schema {schema})"
        # Unlike a host's name, this survives a failover to a standby.
        cursor.execute("SELECT system_identifier FROM pg_control_system()")
        return f"the PostgreSQL database {name} (schema {schema}, cluster {cursor.fetchone()[0]})"


def check(plane: "ControlPlane") -> None:
    """Raises ImproperlyConfigured unless the keys and the store belong together, or neither is bound yet."""
    row, binding, here = _row(plane), _binding(plane), location(plane)
    if row and row.id != plane.keys.folder_id(create=False):
        raise ImproperlyConfigured(
            f"the keys in {plane.config.keys_dir} do not belong to this database;"
            f" give {wording.keys_option(plane.config)} the folder that its other servers use,"
            f" or if that is lost, run {wording.command(plane.config, 'encryption adopt')}"
        )
    if binding:
        if not (_names_this_store(plane, binding) or (row and (row.location, row.binding) == (here, binding.id))):
            raise _other_store(plane, binding.location)
    elif row:
        if row.location not in ("", here) and plane.store.connection.vendor == "postgresql":
            raise _other_store(plane, row.location)
    elif earlier := _store_of_unbound_folder(plane):
        raise _other_store(plane, earlier)


def check_owner(plane: "ControlPlane") -> None:
    """Stricter than `check`, for a change to the keys: a copy of the folder from before a move does not pass."""
    if (binding := _binding(plane)) and not _names_this_store(plane, binding):
        raise _other_store(plane, binding.location)


def bind(plane: "ControlPlane") -> None:
    """At the end of each start. It writes only what has changed, so a restart needs no space."""
    binding, row, here = _binding(plane), _row(plane), location(plane)
    if not binding or (binding.location != here and _names_this_store(plane, binding)):
        with suppress(ImproperlyConfigured):  # A server can do without, on a read-only folder or a full disk.
            _write(plane, binding.id if binding else secrets.token_hex(16))
        binding = _binding(plane)
    # Beside SQLite, a `keys.id` without a `store.json` would mean that the store has moved to PostgreSQL.
    folder_id = plane.keys.folder_id(create=bool(binding) or plane.store.connection.vendor == "postgresql")
    if folder_id and not (row and row.location == here):
        with plane.store.write_lock():
            _write_row(plane, folder_id, binding if binding and binding.location != here else None)


def take_over(plane: "ControlPlane") -> str | None:
    """Bind the keys to this store, while no writer runs. Returns the store that is refused from now on, if any.

    The folder is written before the database commits, so a crash cannot leave the earlier store in charge of the keys.
    """
    earlier, writable = _binding(plane), _is_writable(plane)
    left = earlier.location if earlier and not _names_this_store(plane, earlier) else None
    if writable:
        _write(plane, secrets.token_hex(16))
    if folder_id := plane.keys.folder_id(create=writable or plane.store.connection.vendor == "postgresql"):
        _write_row(plane, folder_id, earlier)  # Copies of the folder still hold the earlier binding, and go on working.
    return left if writable else None


def _names_this_store(plane: "ControlPlane", binding: Binding) -> bool:
    if binding.location == location(plane):
        return True
    if plane.store.connection.vendor != "sqlite" or not binding.location.startswith(_SQLITE):
        return False
    if binding.relative_path == _relative_path(plane):
        return True
    if os.path.exists(binding.location.removeprefix(_SQLITE)):
        return False
    # The bound file is gone. This is the same one in another place, or a fresh start.
    row = _row(plane)
    return row.location in (binding.location, location(plane)) if row else not _tables(plane)


def _store_of_unbound_folder(plane: "ControlPlane") -> str | None:
    """Release 0.1.0 wrote no `store.json`, and wrote a `keys.id` only when it served PostgreSQL."""
    served_postgresql = bool(plane.keys.folder_id(create=False))
    if plane.store.connection.vendor == "sqlite":
        return "a PostgreSQL database" if served_postgresql else None
    if _tables(plane) or not _is_writable(plane):  # It was filled by `load`, or the folder was prepared for it.
        return None
    if served_postgresql:
        return "another PostgreSQL database"
    sqlite_file = Path(plane.config.data_dir, "db.sqlite3")
    return f"{_SQLITE}{sqlite_file}" if sqlite_file.exists() and plane.store.keyring.file.exists() else None


def _other_store(plane: "ControlPlane", theirs: str) -> ImproperlyConfigured:
    option = wording.database_option(plane.config)
    if option != "DATABASE_URL" or not theirs.startswith(_SQLITE):
        remedy = f"set {option} to that database"
    elif plane.store.connection.vendor == "sqlite":
        remedy = "give --data-dir that file's folder"
    else:
        remedy = "unset DATABASE_URL, or move the data with `backup` and `load`"
    return ImproperlyConfigured(
        f"the keys in {plane.config.keys_dir} belong to {theirs}, not to {location(plane)}; {remedy};"
        f" if this store is meant to take the keys over, run {wording.command(plane.config, 'encryption adopt')}"
    )


def _tables(plane: "ControlPlane") -> list[str]:
    if plane.store.connection.vendor == "sqlite" and not _sqlite_file(plane).exists():
        return []  # Connecting would create the file.
    own = (KeysFolder._meta.db_table, _EARLIER_TABLE, MigrationRecorder.Migration._meta.db_table)
    return [name for name in plane.store.connection.introspection.table_names() if name in own]


def _row(plane: "ControlPlane") -> KeysFolder | None:
    """It is read before migrating, when the table may be missing, or be that of release 0.1.0."""
    connection, tables = plane.store.connection, _tables(plane)
    if KeysFolder._meta.db_table in tables:
        return plane.store.rows(KeysFolder).first()
    # Unless that release has migrated this database, a table of the earlier name is a host project's own.
    if _EARLIER_TABLE in tables and ("resources", "0001_initial") in MigrationRecorder(connection).applied_migrations():
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT id FROM {_EARLIER_TABLE}")
            if found := cursor.fetchone():
                return KeysFolder(id=found[0], location="", binding="")
    return None


def _write_row(plane: "ControlPlane", folder_id: str, binding: Binding | None) -> None:
    with transaction.atomic(plane.store.alias):
        plane.store.rows(KeysFolder).all().delete()
        plane.store.rows(KeysFolder).create(
            id=folder_id, location=location(plane), binding=binding.id if binding else ""
        )


def _binding(plane: "ControlPlane") -> Binding | None:
    try:
        stored = orjson.loads(_file(plane).read_bytes())
        return Binding(str(stored["id"]), str(stored["location"]), str(stored["relative_path"]))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ImproperlyConfigured(f"cannot read {_file(plane)}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise ImproperlyConfigured(
            f"{_file(plane)} is damaged; delete it, and start on the store of these keys"
        ) from None


def _write(plane: "ControlPlane", binding_id: str) -> None:
    binding = Binding(binding_id, location(plane), _relative_path(plane))
    with making_keys(plane.config.keys_dir):
        write_private(_file(plane), orjson.dumps(binding, option=orjson.OPT_APPEND_NEWLINE))


def _is_writable(plane: "ControlPlane") -> bool:
    return not os.path.exists(plane.config.keys_dir) or os.access(plane.config.keys_dir, os.W_OK)


def _file(plane: "ControlPlane") -> Path:
    return Path(plane.config.keys_dir, "store.json")


def _sqlite_file(plane: "ControlPlane") -> Path:
    return Path(plane.store.connection.settings_dict["NAME"]).resolve()


def _relative_path(plane: "ControlPlane") -> str:
    return (
        os.path.relpath(_sqlite_file(plane), plane.config.keys_dir.resolve())
        if plane.store.connection.vendor == "sqlite"
        else ""
    )
