"""The file: gzip over lines of JSON. A header, then each table's heading and rows, then a trailer."""

import base64
import gzip
import hashlib
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import orjson
from django.core.exceptions import ImproperlyConfigured

FORMAT = "controlplane-backup"
VERSION = 1
_OPENING = orjson.dumps({"format": FORMAT}).removesuffix(b"}")

Migration = tuple[str, str]  # an app and a name


@dataclass(frozen=True)
class Summary:
    migrations: frozenset[Migration]
    rows: int
    keys: frozenset[str]  # the names of those that seal its Secrets

    @property
    def apps(self) -> list[str]:
        return sorted({app for app, _ in self.migrations})


class Writer:
    def __init__(self, file: IO[bytes], migrations: Iterable[Migration]) -> None:
        self._stream = gzip.GzipFile(filename="", mode="wb", compresslevel=3, fileobj=file)
        self._digest = hashlib.sha256()
        self._migrations, self._rows = frozenset(migrations), 0
        self._line({"format": FORMAT, "version": VERSION, "migrations": sorted(self._migrations)})

    def table(self, name: str, columns: list[str], rows: Iterable[tuple[Any, ...]]) -> None:
        self._line({"table": name, "columns": columns})
        for row in rows:
            self._line(row)
            self._rows += 1

    def finish(self, keys: frozenset[str]) -> Summary:
        self._line({"rows": self._rows, "keys": sorted(keys), "sha256": self._digest.hexdigest()})
        return Summary(self._migrations, self._rows, keys)

    def close(self) -> None:
        self._stream.close()

    def _line(self, value: object) -> None:
        line = orjson.dumps(value, default=lambda raw: base64.b64encode(raw).decode(), option=orjson.OPT_APPEND_NEWLINE)
        self._digest.update(line)
        self._stream.write(line)


class Reader:
    """Reads the file through once to check it. Raises ImproperlyConfigured."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._file = file
        try:
            self.summary = self._check(path)
        except (EOFError, zlib.error, gzip.BadGzipFile, ValueError, KeyError, TypeError):
            raise ImproperlyConfigured(f"{path} is truncated or damaged; use another copy") from None

    def entries(self) -> Iterator[Any]:
        """A dictionary for each table's heading, and a list for each row."""
        with self._stream() as stream:
            for entry in map(orjson.loads, stream):
                if isinstance(entry, list) or "table" in entry:
                    yield entry

    def _stream(self) -> gzip.GzipFile:
        self._file.seek(0)
        return gzip.GzipFile(fileobj=self._file, mode="rb")

    def _check(self, path: Path) -> Summary:
        with self._stream() as stream:
            try:
                opening = stream.read(len(_OPENING))
            except gzip.BadGzipFile:
                opening = b""
            if opening != _OPENING:
                raise ImproperlyConfigured(f"{path} is not a backup; make one with the command `backup FILE`")
            last = opening + stream.readline()
            header, digest = orjson.loads(last), hashlib.sha256()
            if header["version"] != VERSION:
                raise ImproperlyConfigured(f"{path} is in a later format; load it with the release that made it")
            for line in stream:
                digest.update(last)
                last = line
        trailer = orjson.loads(last)
        if trailer["sha256"] != digest.hexdigest():
            raise ValueError("the digest differs")
        migrations = frozenset((app, name) for app, name in header["migrations"])
        return Summary(migrations, trailer["rows"], frozenset(trailer["keys"]))
