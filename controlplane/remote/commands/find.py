"""`controlplane find KIND`."""

import sys
from argparse import ArgumentParser, Namespace

from controlplane.remote.commands.session import CommandError, Session, styled, table
from resources.machinery.meta import Object

HELP = "Filter, sort and count the objects of a kind, on the server."

_PAGE = 2000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", metavar="KIND", help="as kubectl takes it, such as pvc")
    parser.add_argument("--where", default="", metavar="CEL", help="such as 'object.spec.replicas > 3'")
    parser.add_argument("-l", "--selector", default="", help="a label selector")
    parser.add_argument("-A", "--all-namespaces", action="store_true")
    parser.add_argument("--sort-by", default="", metavar="PATH", help="such as .metadata.creationTimestamp")
    parser.add_argument("--reverse", action="store_true")
    parser.add_argument("--count", action="store_true", help="print only how many match")
    parser.add_argument("--limit", type=int, metavar="N", help="stop after this many")
    parser.add_argument("--continue", dest="token", default="", metavar="TOKEN", help="go on where --limit stopped")


def run(session: Session, arguments: Namespace) -> None:
    if arguments.limit is not None and arguments.limit < 1:
        raise CommandError("--limit must be at least 1")
    reply = _all_pages(session, arguments)
    if arguments.count:
        session.show(reply, [str(reply["count"])])
    else:
        session.show(reply, _lines(reply, arguments.all_namespaces) if reply.get("rows") else ())
        if not (reply["count"] or session.output):
            print("No objects match.", file=sys.stderr)
    if session.output:
        return
    if reply["lacking"]:
        print(f"{reply['lacking']} left out for lack of a field that the expression reads.", file=sys.stderr)
    if "continue" in reply:
        print(f"There are more: add --continue {reply['continue']}", file=sys.stderr)


def _all_pages(session: Session, arguments: Namespace) -> Object:
    request = session.resource(arguments.kind) | {
        "where": arguments.where,
        "labelSelector": arguments.selector,
        "sortBy": arguments.sort_by,
        "reverse": arguments.reverse,
        "count": arguments.count,
        "table": not session.output,
    }
    if arguments.all_namespaces:
        request["namespace"] = ""
    wanted = arguments.limit or sys.maxsize
    whole = session.ask("searches", request | {"limit": min(wanted, _PAGE), "continue": arguments.token})
    while "continue" in whole and (left := wanted - whole["count"]):
        page = session.ask("searches", request | {"limit": min(left, _PAGE), "continue": whole.pop("continue")})
        for name in page.keys() & {"count", "lacking", "items", "rows"}:
            whole[name] += page.pop(name)
        whole |= page
    return whole


def _lines(reply: Object, all_namespaces: bool) -> list[str]:
    first = 0 if all_namespaces and reply["rows"][0]["namespace"] else 1
    headings = [heading.upper() for heading in ("Namespace", *reply["columns"])]
    rows = ([row["namespace"], *map(_cell, row["cells"])][first:] for row in reply["rows"])
    return list(table([styled(heading) for heading in headings[first:]], rows))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
