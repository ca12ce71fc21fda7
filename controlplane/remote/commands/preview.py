"""`controlplane preview`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from controlplane.remote.commands.session import (
    Branch,
    CommandError,
    Session,
    add_object_argument,
    named,
    styled,
    table,
    tree,
)
from resources.machinery.meta import Object

HELP = "Say what a delete or a drain would do, and change nothing. Exits with 1 if it would be refused."

_HEADINGS = {
    "Deleted": ("Deleted", "red"),
    "Held": ("Held in Terminating", "yellow"),
    "Deferred": ("Deleted once the held objects go", "red"),
    "Orphaned": ("Orphaned", "cyan"),
    "Kept": ("Kept", "green"),
}
_UNCERTAIN = "This is not certain: an extension's clean-up, or the order of the deletes, decides part of it."


def add_arguments(parser: ArgumentParser) -> None:
    add_object_argument(parser, "*")
    parser.add_argument(
        "--cascade", choices=("background", "foreground", "orphan"), help="by default background, as for kubectl delete"
    )
    parser.add_argument("--drain", metavar="NODE", help="say which evictions from this node would be refused")
    parser.add_argument("--limit", type=int, metavar="N", help="the most objects to name in each list")


def run(session: Session, arguments: Namespace) -> int:
    request: Object = {} if arguments.limit is None else {"limit": arguments.limit}
    if arguments.drain is None:
        policy = (arguments.cascade or "background").title()
        reply = session.ask(
            "previews", request | {"target": session.target(arguments.object), "propagationPolicy": policy}
        )
        session.show(reply, _deletion(reply))
    elif arguments.object or arguments.cascade:
        raise CommandError("--drain takes neither an object nor --cascade")
    else:
        reply = session.ask("previews", request | {"drain": arguments.drain})
        session.show(reply, _drain(reply))
    return 1 if reply["refusal"] or reply.get("refused") else 0


def _refusal(reply: Object, what: str) -> Iterator[str]:
    if refusal := reply["refusal"]:
        yield styled(f"The {what} would be refused: {refusal['message']}", "red")
        yield "If it were allowed:"


def _deletion(reply: Object) -> Iterator[str]:
    yield from _refusal(reply, "delete")
    target = reply["target"]
    home = target["name"] if target["resource"] == "namespaces" else target["namespace"]
    for group in reply["outcomes"]:
        heading, style = _HEADINGS[group["outcome"]]
        kinds = ", ".join(f"{each['count']} {each['kind']}" for each in group["kinds"])
        title = styled(f"{heading}: {group['count']}", style) + (styled(f" ({kinds})") if kinds else "")
        yield from tree(Branch([title], [*(_effect(each, home) for each in group["objects"]), *_rest(group)]))
    if not reply["certain"]:
        yield _UNCERTAIN


def _effect(effect: Object, home: str) -> Branch:
    cause = styled(f"  through {_name(effect['cause'], home)}", "dim") if effect["cause"] else ""
    reasons = [
        Branch(
            [styled(each["message"])], [*(Branch([styled(_name(obj, home))]) for obj in each["objects"]), *_rest(each)]
        )
        for each in effect["reasons"]
    ]
    return Branch([styled(_name(effect, home), "bold") + cause], reasons)


def _name(reference: Object, home: str) -> str:
    return named(reference) + ("" if reference["namespace"] in ("", home) else f" in {reference['namespace']}")


def _rest(listing: Object) -> list[Branch]:
    unlisted = listing["count"] - listing["hidden"] - len(listing["objects"])
    return [Branch([line]) for line in _left_out(unlisted, listing["hidden"])]


def _left_out(unlisted: int, hidden: int) -> Iterator[str]:
    if unlisted:
        yield styled(f"{unlisted} more", "dim")
    if hidden:
        yield styled(f"{hidden} that you may not read", "dim")


def _drain(reply: Object) -> Iterator[str]:
    yield from _refusal(reply, "drain")
    pods, counts = reply["pods"], {verdict: reply[verdict] for verdict in ("evicted", "refused", "skipped")}
    if pods:
        rows = ([pod["namespace"], pod["name"], pod["verdict"], pod["message"]] for pod in pods)
        yield from table(["NAMESPACE", "POD", "VERDICT", "WHY"], rows)
    yield from _left_out(sum(counts.values()) - reply["hidden"] - len(pods), reply["hidden"])
    yield styled(", ".join(f"{count} {verdict}" for verdict, count in counts.items()), "bold")
    if flags := sorted({flag for pod in pods for flag in pod["flags"]}):
        yield styled(f"kubectl drain needs {' '.join(flags)}")
