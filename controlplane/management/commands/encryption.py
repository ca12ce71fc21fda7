"""`controlplane encryption`: its actions, and what they print."""

from argparse import Namespace

from controlplane.management.folder_command import ACTOR, FolderCommand


class Command(FolderCommand):
    help = "Show or rotate the key that encrypts Secrets. The server may be running."

    def add_actions(self) -> None:
        self.action("status", self._status, "list the keys, and how many stored revisions each encrypts")
        self.action("rotate", self._rotate, "encrypt every Secret under a new key, and retire the others")

    def _status(self, flags: Namespace) -> None:
        from controlplane.server import encryption
        from resources.storage.encryption import key_name

        keys, bodies = encryption.status()
        rows = (
            (key_name(key.label), "active" if key is keys[0] else "retiring", str(bodies.get(key.label, 0)))
            for key in keys
        )
        self.write_table(("KEY", "STATE", "REVISIONS"), rows)
        if len(keys) > 1:
            self.stdout.write("A rotation has not finished. If it was stopped, run `controlplane encryption rotate`.")

    def _rotate(self, flags: Namespace) -> None:
        from controlplane import audit
        from controlplane.server import encryption
        from resources.storage.encryption import key_file, key_name

        key, moved = encryption.rotate()
        name = key_name(key.label)
        audit.record_change(ACTOR, "rotate", "encryptionkeys", name, {})
        self.stdout.write(f"Key {name} now encrypts every Secret; stored revisions moved to it: {moved}.")
        self.stdout.write(f"The earlier keys are retired. Back up {key_file()} again.")
