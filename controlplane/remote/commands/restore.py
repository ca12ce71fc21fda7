"""`controlplane restore KIND/NAME`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from controlplane.remote.commands.session import Session, add_object_argument, named, styled
from resources.machinery.meta import Object

HELP = "Bring back a deleted object and all that its deletion took, or return a live object to an earlier revision."


def add_arguments(parser: ArgumentParser) -> None:
    add_object_argument(parser)
    parser.add_argument("--revision", type=int, metavar="N", help="a revision that `history` lists")
    parser.add_argument("--dry-run", action="store_true", help="run every check, and store nothing")


def run(session: Session, arguments: Namespace) -> None:
    target = session.target(arguments.object)
    reply = session.ask("restores", target | {"revision": arguments.revision, "dryRun": arguments.dry_run})
    session.show(reply, _lines(reply, target["name"] if target["resource"] == "namespaces" else session.namespace))


def _lines(reply: Object, namespace: str) -> Iterator[str]:
    for each in reply["objects"]:
        where = "" if each["namespace"] in ("", namespace) else f" in {each['namespace']}"
        action = f"reverted to revision {each['revision']}" if each["action"] == "reverted" else each["action"]
        yield f"{styled(named(each) + where)} {styled(action, 'green')}{' (dry run)' if reply['dryRun'] else ''}"
        yield from (styled(f"  {note}", "yellow") for note in each["notes"])
    yield from (styled(warning, "yellow") for warning in reply["warnings"])
