"""Making do under a cap on the address space, such as `ulimit -v` or a batch system sets."""

import os
import sys
from pathlib import Path

_M_ARENA_MAX = -8  # as in glibc's malloc.h


def memory_caps() -> list[int]:
    """The caps on this process's address space and data, in bytes."""
    if sys.platform == "win32":
        return []
    import resource

    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return [cap for cap in caps if cap != resource.RLIM_INFINITY]


def room_under_cap() -> int | None:
    """The bytes that the process may still take, or None if there is no cap."""
    if not (caps := memory_caps()):
        return None
    usage = Path("/proc/self/statm")  # on Linux; its first number is the pages that are in use
    taken = int(usage.read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE") if usage.exists() else 0
    return min(caps) - taken


def spare_address_space() -> None:
    """Keep libraries from reserving what they never use. This must run before they load.

    Arrow's own allocator reserves a gigabyte at a time, OpenBLAS a buffer for each thread, and
    glibc 64 MB for each of up to eight arenas a core.
    """
    if not memory_caps():
        return
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if "MALLOC_ARENA_MAX" not in os.environ:
        import ctypes

        os.environ["MALLOC_ARENA_MAX"] = "1"  # for the processes that this one starts
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 1)
