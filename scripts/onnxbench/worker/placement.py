"""Place the inputs of a steady-state call at the same kind of address in every process.

Where an array lies in its pages moves a call's time by several percent, and NumPy puts it somewhere
else in each process. That is noise of our own making. A library's own buffers are left alone.
"""

from __future__ import annotations

import mmap

import numpy as np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HUGE_PAGE = 2**21


def has_huge_pages() -> bool:
    """Say whether this system gives transparent huge pages to a process that asks for them."""
    try:
        with open("/sys/kernel/mm/transparent_hugepage/enabled", "rb") as file:
            return b"[never]" not in file.read()
    except OSError:
        return False


class Placement:
    """Allocates aligned arrays. With `counts_memory`, it uses no more pages than NumPy would."""

    def __init__(self, counts_memory: bool) -> None:
        self.counts_memory, self.huge_pages = counts_memory, has_huge_pages()

    def empty(self, count: int, dtype: Any) -> Any:
        """Return a flat array that starts on a 2 MiB boundary, unless it fits in one small page."""
        size = count * np.dtype(dtype).itemsize
        if size < mmap.PAGESIZE and self.counts_memory:
            return np.empty(count, dtype)
        pages = size // _HUGE_PAGE if self.counts_memory else -(-size // _HUGE_PAGE)
        memory = mmap.mmap(-1, size + 2 * _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
        start = -np.frombuffer(memory, "uint8").__array_interface__["data"][0] % _HUGE_PAGE
        if self.huge_pages:
            memory.madvise(mmap.MADV_NOHUGEPAGE)
            if pages:
                memory.madvise(mmap.MADV_HUGEPAGE, start, pages * _HUGE_PAGE)
        return np.frombuffer(memory, dtype, count, start)

    def ones(self, shape: tuple[int, ...], dtype: Any) -> Any:
        array = self.empty(int(np.prod(shape)), dtype).reshape(shape)
        array.fill(1)
        return array
