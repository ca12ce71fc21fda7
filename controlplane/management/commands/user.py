"""`controlplane user`: the people who may call the server."""

import getpass
import sys
from argparse import Namespace

from controlplane.management.folder_command import ACTOR, FolderCommand
from resources.machinery.errors import BadRequest


class Command(FolderCommand):
    help = "Add, list, change and disable users. What they may do is decided by role bindings."

    def add_actions(self) -> None:
        add = self.action("add", self._add, "add a user")
        add.add_argument("name")
        add.add_argument("--group", action="append", default=[], metavar="GROUP", help="may be given several times")
        add.add_argument("--password", action="store_true", help="read one from a prompt or standard input")
        self.action("list", self._list, "list the users")
        for name, text in (("disable", "stop a user's tokens and password"), ("enable", "undo `disable`")):
            switch = self.action(name, self._switch, text)
            switch.add_argument("name")
            switch.set_defaults(enabled=name == "enable")
        groups = self.action("set-groups", self._set_groups, "replace a user's groups")
        groups.add_argument("name")
        groups.add_argument("groups", nargs="*", metavar="GROUP")
        password = self.action("set-password", self._set_password, "set a password, from a prompt or standard input")
        password.add_argument("name")

    def _add(self, options: Namespace) -> None:
        from controlplane.auth import people

        people.add_user(self.plane, ACTOR, options.name, options.group, _read_password() if options.password else None)
        self.stdout.write(f"user {options.name} added")

    def _list(self, options: Namespace) -> None:
        from controlplane.auth import people

        rows = (
            (
                str(person.get_username()),
                "enabled" if person.is_active else "disabled",
                "yes" if person.has_usable_password() else "no",
                ",".join(people.groups_of(person)) or "<none>",
            )
            for person in people.users(self.plane)
        )
        self.write_table(("NAME", "STATUS", "PASSWORD", "GROUPS"), rows)

    def _switch(self, options: Namespace) -> None:
        from controlplane.auth import people

        people.set_enabled(self.plane, ACTOR, options.name, options.enabled)
        self.stdout.write(f"user {options.name} {'enabled' if options.enabled else 'disabled'}")

    def _set_groups(self, options: Namespace) -> None:
        from controlplane.auth import people

        people.set_groups(self.plane, ACTOR, options.name, options.groups)
        self.stdout.write(f"user {options.name} changed")

    def _set_password(self, options: Namespace) -> None:
        from controlplane.auth import people

        people.person_named(self.plane, options.name)  # A wrong name is refused before the prompt.
        people.set_password(self.plane, ACTOR, options.name, _read_password())
        self.stdout.write(f"user {options.name} changed")


def _read_password() -> str:
    try:
        if not sys.stdin.isatty():
            return sys.stdin.readline().rstrip("\r\n")
        password, again = getpass.getpass("Password: "), getpass.getpass("Again: ")
    except (EOFError, UnicodeDecodeError):
        raise BadRequest("no password could be read") from None
    if password != again:
        raise BadRequest("the two passwords differ")
    return password
