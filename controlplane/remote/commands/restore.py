"""`controlplane restore KIND/NAME`."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from controlplane.remote.commands.session import CommandError, Session, add_object_argument, named, styled
from controlplane.remote.transport import ApiError
from resources.machinery.meta import Object

HELP = "Bring back a deleted object and all that its deletion took, or return a live object to an earlier revision."

_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 120  # with a server that is down, as during a restart


def add_arguments(parser: ArgumentParser) -> None:
    add_object_argument(parser)
    parser.add_argument("--revision", type=int, metavar="N", help="a revision that `history` lists")
    parser.add_argument("--dry-run", action="store_true", help="run every check, and store nothing")
    parser.add_argument(
        "--allow-partial", action="store_true", help="bring back what is left if the size cap dropped a part"
    )
    parser.add_argument(
        "--objects-per-commit", type=int, metavar="N", help="a larger restore runs in the background (default: 5000)"
    )


def run(session: Session, arguments: Namespace) -> None:
    target = session.target(arguments.object)
    asked = target | {"revision": arguments.revision, "dryRun": arguments.dry_run}
    if arguments.objects_per_commit is not None:
        asked["objectsPerCommit"] = arguments.objects_per_commit
    if arguments.allow_partial:
        asked["allowPartial"] = True
    reply = session.ask("restores", asked)
    if "operation" in reply:
        reply = _follow(session, reply)
    session.show(reply, _lines(reply, target["name"] if target["resource"] == "namespaces" else session.namespace))
    operation = reply.get("operation", {})
    if operation.get("state") == "Failed":
        raise CommandError(operation["message"])
    if operation.get("failed"):
        raise CommandError(f"{operation['failed']} of {operation['total']} objects could not be restored")


def _follow(session: Session, reply: Object) -> Object:
    """The last reply, with the objects of all its pages. Progress goes to standard error."""
    asked, shown = {"id": reply["operation"]["id"]}, ""
    print("The restore runs in the background. If you interrupt this command, it goes on.", file=sys.stderr)
    while True:
        operation = reply["operation"]
        line = f"{operation['state']}: {operation['done']} of {operation['total']} done, {operation['failed']} failed"
        if operation["state"] == "Running" and operation["message"]:
            line += f"; waiting, because of: {operation['message']}"
        if line != shown:
            print(styled(shown := line), file=sys.stderr, flush=True)
        if operation["state"] in ("Finished", "Failed"):
            break
        time.sleep(_POLL_SECONDS)
        reply = _progress(session, asked)
    while reply["next"] is not None:
        page = _progress(session, asked | {"after": reply["next"]})
        reply["objects"] += page["objects"]
        reply["next"] = page["next"]
    return reply


def _progress(session: Session, asked: Object) -> Object:
    latest = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return session.ask("restores/progress", asked)
        except (ConnectionError, ApiError) as error:
            if time.monotonic() > latest or (isinstance(error, ApiError) and error.code < 500):
                raise
        time.sleep(_POLL_SECONDS)


def _lines(reply: Object, namespace: str) -> Iterator[str]:
    for each in reply["objects"]:
        where = "" if each["namespace"] in ("", namespace) else f" in {each['namespace']}"
        action = f"reverted to revision {each['revision']}" if each["action"] == "reverted" else each["action"]
        colour = "red" if action == "failed" else "green"
        yield f"{styled(named(each) + where)} {styled(action, colour)}{' (dry run)' if reply['dryRun'] else ''}"
        yield from (styled(f"  {note}", "yellow") for note in each["notes"])
    yield from (styled(warning, "yellow") for warning in reply["warnings"])
