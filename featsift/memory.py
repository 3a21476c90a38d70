"""How much memory a request may use, and the refusal of one that cannot fit."""

import contextlib
from pathlib import Path

import psutil

from featsift.errors import FeatsiftError

ALWAYS_ALLOWED = 50e6  # bytes
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_memory() -> int:
    """Bytes this process can still take, under the machine's, the container's and its own limit."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # absent, or the word "max"
            room.append(int(Path(path).read_text()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS"):
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - taken)
    return max(0, min(room))


def fits(needed: float) -> bool:
    return needed <= ALWAYS_ALLOWED or needed <= free_memory()


def require_memory(needed: float, what: str, fix: str) -> None:
    """Refuse at once what would be killed for memory later."""
    if not fits(needed):
        raise FeatsiftError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {free_memory() / 1e9:,.1f} GB is free. {fix}"
        )
