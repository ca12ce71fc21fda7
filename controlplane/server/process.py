"""Tunes a process that has loaded the application and is about to serve it."""

import ctypes
import gc
import os
import platform
import resource
from contextlib import suppress

from controlplane.server.address import MAX_CONNECTIONS

# By default a collection begins at 700 new objects, fewer than one pod has, and so walks each pod in vain.
_YOUNG_OBJECTS = 10_000
# For glibc's `mallopt`: M_ARENA_MAX, M_MMAP_THRESHOLD (above a chunk of a list) and M_TRIM_THRESHOLD.
_MALLOC_OPTIONS = {-8: 2, -3: 768 * 1024, -1: 8 * 1024 * 1024}


def tune_memory() -> None:
    gc.freeze()  # A collection would walk all that was loaded, and in a worker copy the pages that it shares.
    gc.set_threshold(_YOUNG_OBJECTS)
    gc.enable()
    # By default, glibc keeps the memory of large objects that each thread has freed, by the hundred megabytes.
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        libc = ctypes.CDLL(None)
        for option in _MALLOC_OPTIONS.items():
            libc.mallopt(*option)
        libc.malloc_trim(0)  # what the loading has freed


def raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_CONNECTIONS if hard == resource.RLIM_INFINITY else min(hard, MAX_CONNECTIONS)
    with suppress(ValueError, OSError):  # macOS may allow less than it declares.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
