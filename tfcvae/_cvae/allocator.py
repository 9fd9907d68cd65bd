"""Keep the C allocator from handing a step's buffers back to the system, only to fault them in."""

import ctypes
import functools
import os
import platform

# glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD, and megabytes for each.
_OPTIONS = {-1: 128, -2: 64, -3: 32}


@functools.cache
def keep_freed_memory() -> None:
    """This holds for the whole process, so it yields to any setting of the user's own."""
    is_set = any(name.startswith("MALLOC_") for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not is_set:
        for option, megabytes in _OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, megabytes * 2**20)
