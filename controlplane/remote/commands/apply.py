"""`controlplane apply --atomic`."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from controlplane.remote.commands.session import CommandError, Session, named, styled
from controlplane.remote.transport import ApiError
from resources.machinery import manifests
from resources.machinery.meta import Object

HELP = "Apply the objects in files on the server, all or none, and report every error at once."

_STYLES = {"created": "green", "configured": "yellow", "unchanged": "dim"}
_POSITION = re.compile(r"objects\[([0-9]+)\]")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--atomic", action="store_true", help="required: commit every object or none")
    parser.add_argument(
        "-f", "--filename", action="append", required=True, metavar="FILE|DIR|-", help="YAML or JSON; may be repeated"
    )
    parser.add_argument("-R", "--recursive", action="store_true", help="read the folders within folders too")
    parser.add_argument("--field-manager", default="kubectl", metavar="NAME", help="by default kubectl, to mix with it")
    parser.add_argument("--force-conflicts", action="store_true", help="take over the fields of other managers")
    parser.add_argument(
        "--dry-run", nargs="?", const="server", choices=("server", "none"), help="check everything, and store nothing"
    )


def run(session: Session, arguments: Namespace) -> int:
    if not arguments.atomic:
        raise CommandError("pass --atomic, or use `kubectl apply --server-side` to apply objects one by one")
    found, faults = _read(arguments)
    if faults:
        return _fail(faults, "nothing was applied, because of errors in the files")
    if not found:
        raise CommandError(f"there are no objects in {', '.join(arguments.filename)}")
    request = {
        "objects": [obj for _, obj in found],
        "namespace": session.namespace,
        "fieldManager": arguments.field_manager,
        "force": arguments.force_conflicts,
        "dryRun": arguments.dry_run == "server",
    }
    try:
        reply = session.ask("applies", request)
    except ApiError as error:
        causes = (error.status.get("details") or {}).get("causes") or ()
        placed = ((_POSITION.fullmatch(cause.get("field", "")), cause["message"]) for cause in causes)
        faults = [f"{found[int(position[1])][0]}: {message}" for position, message in placed if position]
        if not faults:
            raise
        if session.output:
            session.show(error.status, ())
        return _fail(faults, error.status["message"].partition("\n")[0])
    for result in reply["results"]:
        for warning in result["warnings"]:
            print(styled(f"Warning: {named(result['object'])}: {warning}"), file=sys.stderr)
    session.show(reply, _lines(reply))
    return 0


def _read(arguments: Namespace) -> tuple[list[tuple[str, Object]], list[str]]:
    """Each object with the name of its file, and what is wrong with the files."""
    found, faults = [], []
    for given in arguments.filename:
        for file in [None] if given == "-" else manifests.files_at(Path(given), recursive=arguments.recursive):
            source = str(file or "standard input")
            try:
                objects = manifests.read(file) if file else manifests.parse(sys.stdin.buffer.read(), source)
            except manifests.UnusableFile as error:
                faults.append(str(error))
                continue
            found += [(source, obj) for obj in objects]
    for source, obj in found if arguments.namespace else ():
        match obj:
            case {"metadata": {"namespace": str(own), "name": name}} if own not in ("", arguments.namespace):
                faults.append(f"{source}: {name!r} is in the namespace {own!r}, but -n says {arguments.namespace!r}")
    return found, faults


def _fail(faults: list[str], summary: str) -> int:
    for fault in faults:
        print("\n  ".join(map(styled, fault.split("\n"))), file=sys.stderr)
    print(styled(f"error: {summary}"), file=sys.stderr)
    return 1


def _lines(reply: Object) -> Iterator[str]:
    note = " (dry run)" if reply["dryRun"] else ""
    for result in reply["results"]:
        yield f"{styled(named(result['object']))} {styled(result['outcome'], _STYLES.get(result['outcome'], ''))}{note}"
