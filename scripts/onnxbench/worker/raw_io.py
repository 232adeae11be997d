"""The floors of loading and saving: the same bytes, mapped or moved with no parsing."""

from __future__ import annotations

import mmap
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from onnxbench.worker.sample import Sample


def _in_threads(work: Callable[[int], None], threads: int) -> None:
    """Call `work` with each thread's index, and raise the first error."""
    errors: list[OSError] = []

    def guarded(index: int) -> None:
        try:
            work(index)
        except OSError as error:
            errors.append(error)

    helpers = []
    if threads > 1:
        import threading

        helpers = [threading.Thread(target=guarded, args=(n,)) for n in range(1, threads)]
    for helper in helpers:
        helper.start()
    guarded(0)
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]


def _move(call: Callable[..., int], descriptor: int, view: memoryview, threads: int) -> None:
    """Apply `preadv` or `pwritev` to a whole file, and close it. Threads take equal shares."""

    def share(index: int) -> None:
        position, end = (len(view) * n // threads for n in (index, index + 1))
        while position < end:
            moved = call(descriptor, [view[position:end]], position)
            if not moved:
                raise OSError("the file ended early")
            position += moved

    try:
        _in_threads(share, threads)
    finally:
        os.close(descriptor)


def _mapped(path: str) -> mmap.mmap:
    descriptor = os.open(path, os.O_RDONLY)
    data = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
    os.close(descriptor)
    return data


def map_model(sample: Sample) -> tuple[dict[str, mmap.mmap], int]:
    """Map the model file and read its first byte, which is all that a lazy load must do.

    Returns the mapping, under "", and the time that it took.
    """
    start = time.perf_counter_ns()
    data = _mapped(sample.path)
    data[0]
    return {"": data}, time.perf_counter_ns() - start


def touch(sample: Sample, mapped: dict[str, mmap.mmap], ranges: dict[str, list[list[int]]]) -> int:
    """Time the reading of a byte from each page of these ranges. Data files join `mapped`."""
    threads, folder = sample.threads, os.path.dirname(sample.path)
    if threads > 1:
        import threading  # noqa: F401  (outside the timer)

        import numpy  # its loops release the interpreter's lock, which slicing does not

    def share(index: int) -> None:
        for location, own in ranges.items():
            for first, stop in own:
                low, high = (first + (stop - first) * n // threads for n in (index, index + 1))
                pages = slice(low, high, mmap.PAGESIZE)
                if threads > 1:
                    numpy.frombuffer(mapped[location], "uint8")[pages].max(initial=0)
                else:
                    mapped[location][pages]

    start = time.perf_counter_ns()
    mapped.update({name: _mapped(f"{folder}/{name}") for name in ranges if name})
    _in_threads(share, threads)
    return time.perf_counter_ns() - start


def read(sample: Sample) -> tuple[list[memoryview], int]:
    """Read the model's files into fresh pages, and time it."""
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
