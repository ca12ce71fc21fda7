"""The commands that talk to a server through a kubeconfig. They load no Django, so that they start quickly.

Each is a module with `HELP`, `add_arguments(parser)` and `run(session, arguments)`, which may return an exit code.
"""

import sys
from argparse import ArgumentParser
from importlib import import_module

from controlplane.remote import kubeconfig
from controlplane.remote.commands.session import CommandError, Session, styled
from controlplane.remote.transport import ApiError


def main(name: str, argv: list[str]) -> int:
    command = import_module(f"{__name__}.{name}")
    parser = ArgumentParser(prog=f"controlplane {name}", description=command.HELP)
    command.add_arguments(parser)
    parser.add_argument("-n", "--namespace", help="by default, that of the kubeconfig's context")
    parser.add_argument("-o", "--output", choices=("json", "yaml"), help="print the server's reply as it is")
    parser.add_argument("--kubeconfig", metavar="FILE", help="by default, KUBECONFIG or ~/.kube/config")
    parser.add_argument("--context", metavar="NAME")
    arguments = parser.parse_intermixed_args(argv)
    try:
        session = Session(kubeconfig.load(arguments.kubeconfig, arguments.context), arguments)
        return command.run(session, arguments) or 0
    except ApiError as error:
        _complain(f"Error from server ({error.reason}): {error.status.get('message', '')}")
    except BrokenPipeError:  # as after `| head`
        sys.stdout = None
    except (CommandError, kubeconfig.KubeconfigError, OSError) as error:
        _complain(f"error: {error}")
    return 1


def _complain(text: str) -> None:
    print(*map(styled, text.split("\n")), sep="\n", file=sys.stderr)
