"""The `controlplane` command: the commands that talk to a server, and Django's with this project's settings."""

import os
import sys

from controlplane.config import packages
from controlplane.version import VERSION_LINE

_REMOTE = ("why", "preview", "history", "restore", "apply", "find")
_OWN = ("serve", "dev", "demo", "worker", "encryption", "user", "token", "backup", "load", "definitions", "openapi")
_USAGE = """\
usage: controlplane COMMAND [--help]

Run a server:
  serve        serve the API over HTTPS, and write a kubeconfig for it
  dev          serve while you write an extension: reload, log and debug
  demo         serve a throwaway example, to try the web admin
  envtest      write the programs that controller-runtime's envtest starts
  worker       run the controllers in a process of their own

Ask a server, through KUBECONFIG:
  why          explain why an object is still there
  preview      show what a delete or a drain would do
  history      show an object's revisions, who made them, and their diffs
  restore      bring back a deleted object, or an earlier revision
  apply        apply many objects, all or none
  find         filter, sort and count objects by any field

Look after a store:
  user, token  manage users and their tokens
  backup, load copy the store to a file, or fill an empty one from it
  encryption   show or rotate the key that encrypts Secrets
  definitions  apply an extension's definitions, even superseded ones
  migrate      bring the database up to this release

Without a server:
  openapi      print the OpenAPI document of the kinds in files or extensions
  version      print the version of controlplane
"""


def main() -> None:
    match sys.argv[1:]:
        case [] | ["help" | "--help" | "-h"]:
            print(_USAGE, end="")
            return None
        case ["version", *_] | ["--version"] | [_, "--version"] | ["help", "version"]:
            print(VERSION_LINE)
            return None
        case ["help", name] if not name.startswith("-"):
            sys.argv[1:] = [name, "--help"]
    if clash := packages.clash():
        sys.exit(f"error: {clash}")
    try:
        if sys.argv[1:2] and sys.argv[1] in _REMOTE:
            from controlplane.remote import commands

            sys.exit(commands.main(sys.argv[1], sys.argv[2:]))
        if sys.argv[1:2] == ["envtest"]:
            from controlplane.envtest import assets

            return assets.main(sys.argv[2:])
        _manage()
    except KeyboardInterrupt:
        sys.exit(130)


def _manage() -> None:
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, load_command_class

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "controlplane.settings")
    try:
        match sys.argv[1:2]:
            case [name] if name in _OWN:
                # Django's own dispatch would read the settings first. These decide them, or need none.
                load_command_class("controlplane", name).run_from_argv(sys.argv)
            case ["migrate"]:
                _migrate()
            case _:
                execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(f"error: {error}")


def _migrate() -> None:
    """Django's command, on a data folder that no server is using."""
    from argparse import ArgumentParser

    import django
    from django.core.management import execute_from_command_line

    from controlplane.config import folder, variables

    parser = ArgumentParser(
        prog="controlplane migrate",
        description="Bring the database up to this release, as `serve` does. Other arguments go to Django's `migrate`.",
        allow_abbrev=False,
    )
    parser.add_argument("--data-dir", metavar="DIR", help="the server's data folder (default: ./.controlplane)")
    options, others = parser.parse_known_args(sys.argv[2:])
    if options.data_dir is not None:
        os.environ[variables.Variable.DATA_DIR] = options.data_dir
    os.umask(0o077)
    with folder.occupied(variables.data_dir()):
        django.setup(set_prefix=False)
        from controlplane import project
        from controlplane.database import preparation

        plane = project.plane()
        preparation.check(plane)
        execute_from_command_line([*sys.argv[:2], *others])
