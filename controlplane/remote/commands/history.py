"""`controlplane history`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from controlplane.remote.commands.session import CommandError, Session, add_object_argument, named, styled
from resources.machinery.meta import Object

HELP = "Show an object's revisions, newest first, with who made each and what it changed. It may have been deleted."

_VERBS = {"ADDED": "created", "MODIFIED": "changed", "DELETED": "removed"}
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def add_arguments(parser: ArgumentParser) -> None:
    add_object_argument(parser)
    parser.add_argument("--limit", type=int, metavar="N", help="how many revisions to show: 20, or up to 100")
    parser.add_argument("--before", type=int, metavar="REVISION", help="show only earlier revisions")
    parser.add_argument("--purge", action="store_true", help="remove all revisions but the current one, for good")


def run(session: Session, arguments: Namespace) -> None:
    page = {name: value for name in ("limit", "before") if (value := getattr(arguments, name)) is not None}
    if arguments.purge and page:
        raise CommandError("--purge removes the whole past, so it takes neither --limit nor --before")
    target = session.target(arguments.object)
    if arguments.purge:
        reply = session.ask("purges", target)
        count = f"{reply['removed']} revision{'' if reply['removed'] == 1 else 's'}"
        session.show(reply, [styled(f"{named(reply['object'])}: {count} purged")])
    else:
        reply = session.ask("histories", target | page)
        session.show(reply, _lines(reply))


def _lines(reply: Object) -> Iterator[str]:
    for position, revision in enumerate(reply["revisions"]):
        if position:
            yield ""
        yield from _revision(revision)
    if "next" in reply:
        yield from ("", styled(f"For earlier revisions, add --before {reply['next']}", "dim"))
    if "note" in reply:
        yield from ("", styled(f"Note: {reply['note']}", "yellow"))


def _revision(revision: Object) -> Iterator[str]:
    what = f"{_VERBS[revision['type']]} by {revision['user']}"
    yield styled(f"revision {revision['revision']}  {revision['time']}  {what}", "bold")
    if cause := revision.get("cause"):
        who = f" of {cause['user']}" if "user" in cause else ""
        where = f" on {named(cause['object'])}" if "object" in cause else ""
        yield styled(f"  set off by request {cause['requestID']}{who}{where}", "yellow")
    if revision.get("diff"):
        yield from (f"  {styled(line, _COLOURS.get(line[:1], ''))}" for line in revision["diff"].split("\n")[:-1])
    else:
        why = "only the field managers changed" if "diff" in revision else "the revision before it is not kept"
        yield styled(f"  ({why})", "dim")
