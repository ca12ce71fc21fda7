"""What every command needs: kubectl's names for objects, the server's answers, and a safe way to print."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from controlplane.remote.discovery import Discovery
from controlplane.remote.kubeconfig import ClientConfig
from controlplane.remote.transport import Transport
from resources.machinery.documents import write_yaml
from resources.machinery.meta import Object

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


class CommandError(Exception):
    """One line for the user."""


class Branch(NamedTuple):
    lines: Sequence[str]  # from `styled`
    children: Sequence["Branch"] = ()


def add_object_argument(parser: ArgumentParser, nargs: str = "+") -> None:
    parser.add_argument("object", nargs=nargs, metavar="KIND/NAME", help="as kubectl takes it, such as pvc/data")


def styled(text: str, style: str = "") -> str:
    """All text from the server goes through here, so that none of it can steer the terminal."""
    safe = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    coloured = style and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return f"\033[{_STYLES[style]}m{safe}\033[0m" if coloured else safe


def named(reference: Object) -> str:
    """Such as `deployment.apps/web`."""
    group = reference["apiVersion"].rpartition("/")[0]
    return f"{reference['kind'].lower()}{'.' if group else ''}{group}/{reference['name']}"


def tree(branch: Branch, first: str = "", indent: str = "") -> Iterator[str]:
    yield first + branch.lines[0]
    yield from (indent + ("│  " if branch.children else "") + line for line in branch.lines[1:])
    for position, child in enumerate(branch.children, 1):
        last = position == len(branch.children)
        yield from tree(child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  "))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    lines = [headings, *([styled(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


class Session:
    def __init__(self, target: ClientConfig, arguments: Namespace) -> None:
        self.transport = Transport(target)
        self.discovery = Discovery(self.transport)
        self.namespace: str = arguments.namespace or target.namespace
        self.output: str | None = arguments.output

    def resource(self, kind: str) -> Object:
        found = self.discovery.named(kind)
        return {"apiVersion": found.api_version, "resource": found.plural, "namespace": self.namespace}

    def target(self, words: Sequence[str]) -> Object:
        """From `KIND/NAME` or `KIND NAME`."""
        kind, _, name = "/".join(words).partition("/")
        if not (kind and name) or "/" in name:
            raise CommandError("name one object, as KIND/NAME")
        return self.resource(kind) | {"name": name}

    def ask(self, plural: str, request: Object) -> Object:
        return self.transport.request("POST", f"/apis/controlplane.internal/v1/{plural}", request)

    def show(self, reply: Object, lines: Iterable[str]) -> None:
        """The reply itself if `-o` asks for it, and otherwise the lines."""
        if self.output:
            indented = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
            sys.stdout.buffer.write(
                write_yaml(reply) if self.output == "yaml" else orjson.dumps(reply, option=indented)
            )
        else:
            sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
        sys.stdout.buffer.flush()
