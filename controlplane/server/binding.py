"""Binds a keys folder to one store, so that no command works on a stale store, a copy or a stranger by mistake.

The database holds the id of its keys folder, and the folder's `store.json` says where its store is. A copy of a
database holds the same id, so only its location tells it from the original.
"""

import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from controlplane.server import credentials
from controlplane.server.folder import making_keys, write_private
from resources.models import KeysFolder
from resources.storage.encryption import key_file
from resources.storage.store import store

_SQLITE = "the SQLite file "
_ADOPT = "if this store is meant to take the keys over, run `controlplane encryption adopt`"


@dataclass(frozen=True)
class Binding:
    """The content of `store.json`."""

    id: str  # new for each store that takes the folder over
    location: str
    relative_path: str  # of a SQLite file from the keys folder, which stays the same if they move together


def location() -> str:
    """Where the configured store is, in words that are the same for every replica."""
    if connection.vendor == "sqlite":
        return f"{_SQLITE}{_sqlite_file()}"
    with connection.cursor() as cursor:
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


def check() -> None:
    """Raises ImproperlyConfigured unless the keys and the store belong together, or neither is bound yet."""
    row, binding, here = _row(), _binding(), location()
    if row and row.id != credentials.folder_id(create=False):
        raise ImproperlyConfigured(
            f"the keys in {settings.KEYS_DIR} do not belong to this database; give --keys-dir the folder that its"
            " other servers use, or if that is lost, run `controlplane encryption adopt`"
        )
    if binding:
        if not (_names_this_store(binding) or (row and (row.location, row.binding) == (here, binding.id))):
            raise _other_store(binding.location)
    elif row:
        if row.location not in ("", here) and connection.vendor == "postgresql":
            raise _other_store(row.location)
    elif earlier := _store_of_unbound_folder():
        raise _other_store(earlier)


def check_owner() -> None:
    """Stricter than `check`, for a change to the keys: a copy of the folder from before a move does not pass."""
    if (binding := _binding()) and not _names_this_store(binding):
        raise _other_store(binding.location)


def bind() -> None:
    """At the end of each start. It writes only what has changed, so a restart needs no space."""
    binding, row, here = _binding(), _row(), location()
    if not binding or (binding.location != here and _names_this_store(binding)):
        with suppress(ImproperlyConfigured):  # A server can do without, on a read-only folder or a full disk.
            _write(binding.id if binding else secrets.token_hex(16))
        binding = _binding()
    # Beside SQLite, a `keys.id` without a `store.json` would mean that the store has moved to PostgreSQL.
    folder_id = credentials.folder_id(create=bool(binding) or connection.vendor == "postgresql")
    if folder_id and not (row and row.location == here):
        with store.write_lock():
            _write_row(folder_id, binding if binding and binding.location != here else None)


def take_over() -> str | None:
    """Bind the keys to this store, while no writer runs. Returns the store that is refused from now on, if any.

    The folder is written before the database commits, so a crash cannot leave the earlier store in charge of the keys.
    """
    earlier, writable = _binding(), _is_writable()
    left = earlier.location if earlier and not _names_this_store(earlier) else None
    if writable:
        _write(secrets.token_hex(16))
    if folder_id := credentials.folder_id(create=writable or connection.vendor == "postgresql"):
        _write_row(folder_id, earlier)  # Copies of the folder still hold the earlier binding, and go on working.
    return left if writable else None


def _names_this_store(binding: Binding) -> bool:
    if binding.location == location():
        return True
    if connection.vendor != "sqlite" or not binding.location.startswith(_SQLITE):
        return False
    if binding.relative_path == _relative_path():
        return True
    if os.path.exists(binding.location.removeprefix(_SQLITE)):
        return False
    # The bound file is gone. This is the same one in another place, or a fresh start.
    row = _row()
    return row.location in (binding.location, location()) if row else not _tables()


def _store_of_unbound_folder() -> str | None:
    """Release 0.1.0 wrote no `store.json`, and wrote a `keys.id` only when it served PostgreSQL."""
    served_postgresql = bool(credentials.folder_id(create=False))
    if connection.vendor == "sqlite":
        return "a PostgreSQL database" if served_postgresql else None
    if _tables() or not _is_writable():  # It was filled by `load`, or the folder was prepared for it.
        return None
    if served_postgresql:
        return "another PostgreSQL database"
    sqlite_file = Path(settings.DATA_DIR, "db.sqlite3")
    return f"{_SQLITE}{sqlite_file}" if sqlite_file.exists() and key_file().exists() else None


def _other_store(theirs: str) -> ImproperlyConfigured:
    if not theirs.startswith(_SQLITE):
        remedy = "set DATABASE_URL to that database"
    elif connection.vendor == "sqlite":
        remedy = "give --data-dir that file's folder"
    else:
        remedy = "unset DATABASE_URL, or move the data with `backup` and `load`"
    return ImproperlyConfigured(
        f"the keys in {settings.KEYS_DIR} belong to {theirs}, not to {location()}; {remedy}; {_ADOPT}"
    )


def _tables() -> list[str]:
    if connection.vendor == "sqlite" and not _sqlite_file().exists():
        return []  # Connecting would create the file.
    own = (KeysFolder._meta.db_table, MigrationRecorder.Migration._meta.db_table)
    return [name for name in connection.introspection.table_names() if name in own]


def _row() -> KeysFolder | None:
    """It is read before migrating, when the table may be missing, or have only its `id`."""
    if (table := KeysFolder._meta.db_table) not in _tables():
        return None
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
        if not (values := cursor.fetchone()):
            return None
        stored = dict(zip((column[0] for column in cursor.description), values, strict=True))
    return KeysFolder(id=stored["id"], location=stored.get("location", ""), binding=stored.get("binding", ""))


def _write_row(folder_id: str, binding: Binding | None) -> None:
    with transaction.atomic():
        KeysFolder.objects.all().delete()
        KeysFolder.objects.create(id=folder_id, location=location(), binding=binding.id if binding else "")


def _binding() -> Binding | None:
    try:
        stored = orjson.loads(_file().read_bytes())
        return Binding(str(stored["id"]), str(stored["location"]), str(stored["relative_path"]))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ImproperlyConfigured(f"cannot read {_file()}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise ImproperlyConfigured(f"{_file()} is damaged; delete it, and start on the store of these keys") from None


def _write(binding_id: str) -> None:
    binding = Binding(binding_id, location(), _relative_path())
    with making_keys(settings.KEYS_DIR):
        write_private(_file(), orjson.dumps(binding, option=orjson.OPT_APPEND_NEWLINE))


def _is_writable() -> bool:
    return not os.path.exists(settings.KEYS_DIR) or os.access(settings.KEYS_DIR, os.W_OK)


def _file() -> Path:
    return Path(settings.KEYS_DIR, "store.json")


def _sqlite_file() -> Path:
    return Path(connection.settings_dict["NAME"]).resolve()


def _relative_path() -> str:
    return os.path.relpath(_sqlite_file(), settings.KEYS_DIR.resolve()) if connection.vendor == "sqlite" else ""
