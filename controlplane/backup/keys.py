"""Whether the key file can open a backup's Secrets."""

from typing import TYPE_CHECKING

from resources.machinery.errors import ServiceUnavailable
from resources.storage.encryption import key_name

if TYPE_CHECKING:
    from controlplane.app import ControlPlane


def missing(plane: "ControlPlane", needed: frozenset[str]) -> str:
    """The names of those that the file lacks, as a list for a message. Empty if it has them all."""
    try:
        present = {key_name(key.label) for key in plane.store.keyring.load()}
    except ServiceUnavailable:
        present = set()
    return ", ".join(sorted(needed - present))
