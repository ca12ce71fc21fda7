"""`controlplane why KIND/NAME`."""

from argparse import ArgumentParser, Namespace

from controlplane.remote.commands.session import Branch, Session, add_object_argument, named, styled, tree
from resources.machinery.meta import Object

HELP = "Explain why an object is still there, and what would release it."


def add_arguments(parser: ArgumentParser) -> None:
    add_object_argument(parser)


def run(session: Session, arguments: Namespace) -> None:
    reply = session.ask("explanations", session.target(arguments.object))
    session.show(reply, tree(_branch(reply)))


def _branch(node: Object) -> Branch:
    subject = f"{styled(named(node['object']), 'bold')} " if "object" in node else ""
    lines = [subject + styled(node["message"], "" if node["causes"] else "yellow")]
    if release := node.get("release"):
        lines.append(styled(release["advice"], "dim"))
        if release["command"]:
            lines.append(f"  {styled(release['command'], 'cyan')}")
    return Branch(lines, [_branch(cause) for cause in node["causes"]])
