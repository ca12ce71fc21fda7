"""`python -m controlplane.tether PID ARGUMENT...` is the `controlplane` command, while its parent lives.

It must lead a process group, all of which it ends. It asks who its parent is rather than wait for a pipe to close,
since any process that a test has forked would hold the pipe open.
"""

import os
import signal
import sys
import threading
import time

from controlplane.config import packages

_CHECK_SECONDS = 0.2


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_CHECK_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=(int(sys.argv.pop(1)),), name="tether", daemon=True).start()
    for name in packages.NAMES:  # The project under test is on the path, and may have packages of these names.
        packages.import_ours(name)
    from controlplane.cli import main

    sys.argv[0] = "controlplane"
    main()
