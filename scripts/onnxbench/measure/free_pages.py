"""Take back the free memory that a virtual machine has lent to its host.

Under free page reporting, which Firecracker offers, freed memory goes back to the host within two
seconds, and its next use costs several times as much. A library with long imports would meet more
such memory than its rival, and could seem to save at half the speed.
"""

from __future__ import annotations

from onnxbench.measure import host

REPORTING_ORDER = "/sys/module/page_reporting/parameters/page_reporting_order"
_LARGEST_ORDER = 10
_SHARE_OF_FREE = 0.25


def _are_lent() -> bool:
    """Say whether the kernel reports free pages. Until a driver asks, the order is out of range."""
    order = host.read(REPORTING_ORDER).strip()
    return order.isdigit() and int(order) <= _LARGEST_ORDER


def take_back(wanted_bytes: int) -> int:
    """Touch memory and free it, so that it is handed out next. Return how many bytes that was."""
    if not _are_lent():
        return 0
    import contextlib
    import mmap

    most_bytes = int(_SHARE_OF_FREE * (host.available_mib() or 0) * 2**20)
    pages = min(wanted_bytes, most_bytes) // mmap.PAGESIZE + 1
    try:
        memory = mmap.mmap(-1, pages * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    except OSError:  # under `ulimit -v`
        return 0
    with memory:
        with contextlib.suppress(OSError):  # the kernel may have no huge pages
            memory.madvise(mmap.MADV_HUGEPAGE)
        memory[:: mmap.PAGESIZE] = bytes(pages)
    return pages * mmap.PAGESIZE
