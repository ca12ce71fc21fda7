"""`controlplane encryption`: its actions, and what they print."""

from argparse import Namespace

from controlplane.config import hints
from controlplane.management.folder_command import ACTOR, FolderCommand


class Command(FolderCommand):
    help = "Show, rotate or prune the keys that encrypt Secrets. The server may be running."

    def add_actions(self) -> None:
        self.action("status", self._status, "list the keys, and how many stored revisions each encrypts")
        self.action("rotate", self._rotate, "encrypt every Secret under a new key, and retire the others")
        prune = self.action("prune", self._prune, "destroy the retired keys, which earlier backups need")
        prune.add_argument("--yes", action="store_true", help="do it (default: only say what it would cost)")
        adopt = self.action("adopt", self._adopt, "bind the keys to this store, and refuse their earlier one")
        adopt.set_defaults(binds_keys=True)

    def _status(self, flags: Namespace) -> None:
        from controlplane.database import encryption
        from resources.storage.encryption import key_name

        found = encryption.status(self.plane)
        states = dict.fromkeys(found.keys, "retiring") | dict.fromkeys(found.retired, "retired")
        states[found.keys[0]] = "active"
        rows = ((key_name(key.label), state, str(found.bodies.get(key.label, 0))) for key, state in states.items())
        self.write_table(("KEY", "STATE", "REVISIONS"), rows)
        if "retiring" in states.values():
            hint = hints.for_project("If it was stopped, run `controlplane encryption rotate`.")
            self.stdout.write(f"A rotation has not finished. {hint}")

    def _rotate(self, flags: Namespace) -> None:
        from controlplane import audit
        from controlplane.database import encryption
        from resources.storage.encryption import key_name

        key, moved = encryption.rotate(self.plane)
        name = key_name(key.label)
        audit.record_change(self.plane, ACTOR, "rotate", "encryptionkeys", name, {})
        self.stdout.write(f"Key {name} now encrypts every Secret; stored revisions moved to it: {moved}.")
        self.stdout.write(f"The earlier keys are retired, and kept for earlier backups. Back up {self.key_file} again.")

    def _prune(self, flags: Namespace) -> None:
        from controlplane import audit
        from controlplane.database import encryption
        from resources.storage.encryption import key_name

        names = [
            key_name(key.label)
            for key in (encryption.prune(self.plane) if flags.yes else encryption.status(self.plane).retired)
        ]
        if not names:
            self.stdout.write("There is no retired key to destroy.")
            return
        self.stdout.write(f"Retired keys, which no stored Secret needs: {', '.join(names)}.")
        cost = f"A backup or a copy of the database from their time then needs an earlier copy of {self.key_file}."
        if not flags.yes:
            self.stdout.write(f"Nothing was changed. Add --yes to destroy them. {cost}")
            return
        for name in names:
            audit.record_change(self.plane, ACTOR, "delete", "encryptionkeys", name, {})
        self.stdout.write(f"They are destroyed. {cost}")

    def _adopt(self, flags: Namespace) -> None:
        from controlplane import audit
        from controlplane.database import binding, encryption

        left = encryption.adopt(self.plane)
        audit.record_change(self.plane, ACTOR, "adopt", "encryptionkeys", "", {})
        self.stdout.write(f"The keys in {self.plane.config.keys_dir} now serve {binding.location(self.plane)}.")
        self.report_binding(left)
