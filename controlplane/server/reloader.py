"""Runs this process's command line again as a child, and replaces that child whenever Python source changes.

The child has the terminal, for a debugger. If it ends, as at a syntax error, the next change starts another.
"""

import os
import signal
import subprocess
import sys
import termios
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from importlib.util import cache_from_source
from pathlib import Path

import watchfiles

_LOOK_MILLISECONDS = 200


def run(folders: Collection[Path]) -> None:
    """Until Ctrl-C or SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):  # A shell starts a background job with SIGINT ignored.
        signal.signal(number, signal.default_int_handler)
    batches = watchfiles.watch(
        *folders,
        watch_filter=watchfiles.PythonFilter(),
        debounce=_LOOK_MILLISECONDS,
        rust_timeout=_LOOK_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    with suppress(KeyboardInterrupt):
        next(batches)  # The watching begins here, before the child has read anything.
        while True:
            with _child() as child:
                changed = _wait_for_change(batches, child)
                others = f" and {len(changed) - 1} more" if len(changed) > 1 else ""
                print(f"{os.path.relpath(min(changed))}{others} changed. Reloading.", flush=True)
            for path in changed:  # Python would trust its cache after an edit of the same size in the same second.
                with suppress(OSError):
                    os.unlink(cache_from_source(path))


def _wait_for_change(
    batches: Iterator[set[tuple[watchfiles.Change, str]]], child: subprocess.Popen[bytes]
) -> list[str]:
    has_ended = False
    while not (changes := next(batches)):
        if not has_ended and (has_ended := child.poll() is not None):
            print("The server has stopped. Save a Python file to start it again, or press Ctrl-C.", flush=True)
    return sorted({path for _, path in changes})


@contextmanager
def _child() -> Iterator[subprocess.Popen[bytes]]:
    terminal = termios.tcgetattr(0) if os.isatty(0) else None
    child = subprocess.Popen([sys.executable, *sys.orig_argv[1:]])
    try:
        yield child
    finally:
        try:
            child.terminate()
            child.wait()
        finally:
            child.kill()  # after a second Ctrl-C
            if terminal:  # A debugger that was ended at its prompt leaves the echo off.
                termios.tcsetattr(0, termios.TCSANOW, terminal)
