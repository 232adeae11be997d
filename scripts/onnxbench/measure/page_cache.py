"""Put a model's files into the page cache, or out of it. A new process is not a cold cache."""

from __future__ import annotations

import os
import sys

from onnxbench.measure import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.contracts.record import CacheState

_EVICTED_BELOW = 0.02


def warm(paths: list[str]) -> CacheState:
    """Read each file once. Linux can do that without copying what is cached already."""
    for path in paths:
        with open(path, "rb", buffering=0) as file, open(os.devnull, "wb", buffering=0) as sink:
            if sys.platform == "linux":
                while os.sendfile(sink.fileno(), file.fileno(), None, 1 << 30):
                    pass
            else:
                while file.read(1 << 20):
                    pass
    return {"state": "warm"}


def resident_share(paths: list[str]) -> float:
    """Return the share of these files' pages that is in the page cache.

    This uses `mincore`, which calls all pages resident in a file that we could not write to.
    """
    import ctypes
    import mmap

    libc = ctypes.CDLL(None)
    resident = total = 0
    for path in paths:
        size = os.path.getsize(path)
        if not size:
            continue
        pages = (ctypes.c_ubyte * -(-size // mmap.PAGESIZE))()
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as data:
            start = ctypes.c_char.from_buffer(data)
            failed = libc.mincore(ctypes.byref(start), ctypes.c_size_t(size), pages)
            del start
        resident += len(pages) if failed else sum(page & 1 for page in bytes(pages))
        total += len(pages)
    return resident / max(total, 1)


def evict(paths: list[str]) -> CacheState:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)  # dirty pages cannot be dropped
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        except (OSError, AttributeError):
            pass  # the share below will tell
        finally:
            os.close(descriptor)
    share = resident_share(paths)
    has_own_cache = "zfs" in map(host.file_system, paths)  # which `mincore` does not see
    took = share < _EVICTED_BELOW and not has_own_cache
    return {"state": "evicted", "resident_share": share, "took": took}
