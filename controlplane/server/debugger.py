"""Makes `breakpoint()` usable in a server's worker, on any of its threads."""

import os
import pdb
import sys
import threading
from multiprocessing.util import register_after_fork
from typing import Any

_prompt = threading.RLock()


class _Debugger(pdb.Pdb):
    def interaction(self, *arguments: Any) -> None:
        """Reconcilers that stop at the same time take turns at the terminal."""
        with _prompt:
            super().interaction(*arguments)


def install() -> None:
    """Call it before the workers are forked. A debugger that PYTHONBREAKPOINT names, or an editor's, is kept."""
    register_after_fork(sys, _reopen_stdin)
    if not os.environ.get("PYTHONBREAKPOINT") and sys.breakpointhook is sys.__breakpointhook__:
        sys.breakpointhook = _stop


def _stop(*_: object, **__: object) -> None:
    _Debugger(nosigint=True).set_trace(sys._getframe(1))  # pdb would otherwise take Ctrl-C for itself.


def _reopen_stdin(_: object) -> None:
    """multiprocessing gives each child an empty one."""
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
