"""load_save: one load, then one save of a fully read model into an empty folder."""

from __future__ import annotations

import errno
import os
import shutil
import time
from collections.abc import Callable
from functools import partial

from onnxbench.worker import loading, memory, raw_io
from onnxbench.worker.loop import median
from onnxbench.worker.sample import Failure, Sample

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SAVE = ("save", "save_synced", "save_peak_rss", "save_warm")
_LOAD = ("load", "load_touched", "peak_rss", "load_warm")
_PROTOBUF_LIMIT_BYTES = 2**31 - 1


def _fits(sample: Sample) -> bool:
    too_large = sample.case["model"]["bytes"] > _PROTOBUF_LIMIT_BYTES
    if too_large and sample.point.layout == "single-file":
        sample.fail(_SAVE, "unsupported", "a single ONNX file cannot exceed 2 GiB")
        return False
    return sample.wants("save")


def _sync(folder: str) -> None:
    for path in [*(os.path.join(folder, name) for name in os.listdir(folder)), folder]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def _stop_if_disk_is_full(folder: str, reason: str) -> None:
    """A full disk is not the library's failure: the job fails, and the next run measures it."""
    signs = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), os.strerror(errno.EFBIG))
    if any(sign in reason for sign in signs) or shutil.disk_usage(folder).free < 2**20:
        raise OSError(errno.ENOSPC, reason)


def _save(sample: Sample, write: Callable[[str], None], first: bool) -> int:
    """Time one save, check what it wrote, and delete it."""
    folder = os.path.join(sample.case["scratch"], "saved")
    path = os.path.join(folder, "model.onnx")
    os.mkdir(folder)
    copies = 3 if sample.point.layout == "single-file" else 2  # the page cache's, and the library's
    sample.prepare_memory(copies * sample.case["model"]["bytes"])
    can_tell_peak = memory.reset_peak()
    try:
        with sample.library("save"):
            start = time.perf_counter_ns()
            write(path)
            saved = time.perf_counter_ns()
    except Failure as failure:
        _stop_if_disk_is_full(folder, failure.reason)
        raise
    _sync(folder)
    if first:
        sample.report("save_synced", time.perf_counter_ns() - start)
        sample.report("save", saved - start)
        if can_tell_peak:
            sample.report("save_peak_rss", memory.peak(sample, "save"))
        else:
            sample.fail(
                ["save_peak_rss"], "unsupported", "this system cannot reset the peak memory"
            )
    problem = sample.adapter and loading.saved_problem(sample, path, sample.point.layout)
    if problem:
        _stop_if_disk_is_full(folder, problem)
        sample.fail(_SAVE, "wrong_output", problem)
    shutil.rmtree(folder)
    return saved - start


def _save_model(sample: Sample, model: Any, first: bool) -> int:
    model = loading.read_fully(sample, model)
    shard_bytes = max(sample.case["model"]["weight_bytes"] // 3, 1)
    layout, save = sample.point.layout, sample.adapter.save
    return _save(sample, lambda path: save(model, path, layout, sample.threads, shard_bytes), first)


def _report_load(sample: Sample, load_ns: int, touch_ns: int) -> None:
    sample.report("load_touched", load_ns + touch_ns)
    sample.report("peak_rss", memory.peak(sample, "load"))


def _report_repeats(sample: Sample, loads_ns: list[int], saves_ns: list[int]) -> None:
    for metric, timings_ns in (("load_warm", loads_ns), ("save_warm", saves_ns)):
        if timings_ns:
            sample.report(metric, median(timings_ns), timings_ns=timings_ns)


def measure(sample: Sample) -> None:
    saves = _fits(sample)
    sample.import_library()
    if not saves and not sample.wants("load"):
        return
    memory.note(sample, "import")
    model, load_ns = loading.load(sample)
    if sample.wants("load"):
        sample.report("load", load_ns)
        _report_load(sample, load_ns, loading.touch(sample, model))
        # Before the save, which may strip the model, and which starts a peak of its own.
        loading.check_loaded(sample, model, _LOAD)
    if saves:
        _save_model(sample, model, first=True)
        sample.passed(_SAVE)
    loads_ns, saves_ns = [], []
    for _ in range(sample.point.repeats):
        del model
        model, load_ns = loading.load(sample)
        loads_ns.append(load_ns + loading.touch(sample, model))
        if saves:
            saves_ns.append(_save_model(sample, model, first=False))
    _report_repeats(sample, loads_ns, saves_ns)


def floor(sample: Sample) -> None:
    saves = _fits(sample)
    if not saves and not sample.wants("load"):
        return
    loads_ns, saves_ns = [], []
    for turn in range(1 + sample.point.repeats):
        if sample.wants("load"):
            mapped, map_ns = raw_io.map_model(sample)
            touch_ns = raw_io.touch(sample, mapped, sample.case["model"]["weight_ranges"])
            loads_ns.append(map_ns + touch_ns)
            if turn == 0:
                sample.report("load", map_ns)
                _report_load(sample, map_ns, touch_ns)
            del mapped
        if saves:
            write = partial(raw_io.write, raw_io.read(sample)[0], threads=sample.threads)
            saves_ns.append(_save(sample, write, first=turn == 0))
            del write
    _report_repeats(sample, loads_ns[1:], saves_ns[1:])
