"""The floors of loading and saving: the same bytes, moved with no parsing."""

from __future__ import annotations

import mmap
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from onnxbench.worker.sample import Sample


def _move(call: Callable[..., int], descriptor: int, view: memoryview, threads: int) -> None:
    """Apply `preadv` or `pwritev` to a whole file, and close it. Threads take equal shares."""
    errors: list[OSError] = []

    def share(index: int) -> None:
        try:
            position, end = (len(view) * n // threads for n in (index, index + 1))
            while position < end:
                moved = call(descriptor, [view[position:end]], position)
                if not moved:
                    raise OSError("the file ended early")
                position += moved
        except OSError as error:
            errors.append(error)

    helpers = []
    if threads > 1:
        import threading

        helpers = [threading.Thread(target=share, args=(n,)) for n in range(1, threads)]
    for helper in helpers:
        helper.start()
    share(0)
    for helper in helpers:
        helper.join()
    os.close(descriptor)
    if errors:
        raise errors[0]


def read(sample: Sample) -> tuple[list[memoryview], int]:
    """Read the model's files into fresh pages, as a loader must, and time it."""
    if sample.threads > 1:
        import threading  # noqa: F401  (outside the timer)
    folder = os.path.dirname(sample.path)
    paths = [sample.path, *(os.path.join(folder, n) for n in sample.case["model"]["data_files"])]
    start = time.perf_counter_ns()
    views = []
    for path in paths:
        if size := os.path.getsize(path):
            views.append(memoryview(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)))
            _move(os.preadv, os.open(path, os.O_RDONLY), views[-1], sample.threads)
    return views, time.perf_counter_ns() - start


def write(views: list[memoryview], path: str, threads: int) -> None:
    for index, view in enumerate(views):
        _move(os.pwritev, os.open(f"{path}.{index}", os.O_WRONLY | os.O_CREAT), view, threads)
