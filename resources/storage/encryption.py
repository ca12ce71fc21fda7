"""Secrets' bodies are sealed in the database, with AES-GCM under keys that are kept in a file outside it.

A sealed body is a label that names its key, a nonce, and the ciphertext, which opens only under the same resource and
path. The file has one key on each line, in hex. The first seals, and all open.
"""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from resources.machinery.errors import InternalError, ServiceUnavailable
from resources.machinery.field import show
from resources.machinery.names import SECRETS
from resources.storage.rows import Row

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

RESOURCE = SECRETS.group_resource
MARK = b"\x01"  # begins every label, and no JSON
LABEL_BYTES = 9
_NONCE_END = LABEL_BYTES + 12
_KEY_BYTES = 32


class UnknownKey(ServiceUnavailable):
    """The key file lacks the key that sealed a body."""


class Key:
    def __init__(self, material: bytes) -> None:
        if len(material) != _KEY_BYTES:
            raise ValueError("not a key")
        self.material = material
        self.label = (MARK + hashlib.sha256(material).digest())[:LABEL_BYTES]

    @classmethod
    def generate(cls) -> "Key":
        return cls(os.urandom(_KEY_BYTES))

    def seal(self, row: Row) -> bytes:
        nonce = os.urandom(_NONCE_END - LABEL_BYTES)
        return self.label + nonce + self._cipher().encrypt(nonce, row.body, _binding(row))

    def open(self, row: Row) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            return self._cipher().decrypt(row.body[LABEL_BYTES:_NONCE_END], row.body[_NONCE_END:], _binding(row))
        except (InvalidTag, ValueError):
            raise InternalError.of(f"the stored Secret {show(row.path)} is damaged and cannot be decrypted") from None

    def _cipher(self) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(self.material)


def _binding(row: Row) -> bytes:
    return f"{row.resource}\0{row.path}".encode()


def key_name(label: bytes) -> str:
    return label.removeprefix(MARK).hex()


def encode_keys(keys: Sequence[Key]) -> bytes:
    return "".join(f"{key.material.hex()}\n" for key in keys).encode()


class Keyring:
    """This process's view of the key file."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._last: tuple[bytes, list[Key]] = (b"", [])
        self._by_label: dict[bytes, Key] = {}  # pruned ones too, for rows that were read just before

    def load(self) -> list[Key]:
        """As the file is at this moment. Raises ServiceUnavailable."""
        try:
            content = self.file.read_bytes()
        except OSError as error:
            raise ServiceUnavailable(f"the file of encryption keys cannot be read: {error.strerror}") from None
        known, keys = self._last
        if content != known:
            try:
                keys = [Key(bytes.fromhex(line.decode())) for line in content.split()]
            except ValueError:
                keys = []
            self._by_label.update({key.label: key for key in keys})
            self._last = content, keys
        if not keys:
            raise ServiceUnavailable(f"the file of encryption keys must hold {2 * _KEY_BYTES} hex digits on each line")
        return keys

    def seal(self, row: Row, earlier: bytes = b"") -> bytes:
        """The body under the present key. That is `earlier`, if the key has not changed since it was sealed."""
        key = self.load()[0]
        return earlier if earlier.startswith(key.label) else key.seal(row)

    def open(self, row: Row) -> Row:
        label = row.body[:LABEL_BYTES]
        if label not in self._by_label:
            self.load()
        if label not in self._by_label:
            raise UnknownKey(f"the Secret {show(row.path)} is not encrypted under any key in the file of keys")
        return Row(*row[:-1], self._by_label[label].open(row))
