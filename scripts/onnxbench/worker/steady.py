"""Steady-state latency of one call, for every benchmark that has one."""

from __future__ import annotations

import time
from types import SimpleNamespace

from onnxbench.worker import memory
from onnxbench.worker.loop import Loop, median, percentile_95

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from onnxbench.contracts.case import Limits
    from onnxbench.worker.placement import Placement
    from onnxbench.worker.sample import Feeds, Sample


_LARGEST_HEAP_BLOCK = 2**25 - 2**16


def _settle_allocator() -> None:
    """Put glibc in the state of a process that has run for a while.

    It hands freed memory back at once, until the first large block is freed. Before that, a
    library that allocates in each call may pay for fresh pages every time, and be ten times
    slower or not by the luck of what was freed earlier. The block here is never touched.
    """
    import numpy

    numpy.empty(_LARGEST_HEAP_BLOCK, "uint8")


def placement(sample: Sample) -> Placement:
    """Return what places this sample's arrays, and record how it does that."""
    from onnxbench.worker.placement import Placement

    made = Placement(counts_memory=any(unit == "MiB" for unit in sample.case["metrics"].values()))
    sample.note(input_placement="huge pages" if made.huge_pages else "aligned")
    return made


def start(sample: Sample) -> tuple[Any, Any]:
    """Import, open, and read the inputs."""
    import_ns = sample.import_library()
    from onnxbench.worker import running

    memory.note(sample, "import")
    session, open_ns = sample.open()
    sample.note(start_up={"import_ns": import_ns, "open_ns": open_ns})
    memory.note(sample, "load")
    _settle_allocator()
    return session, running.load_inputs(sample, placement(sample).empty)


def limits(sample: Sample) -> Limits:
    found = sample.case["loop"]
    assert found, "this benchmark's points have no `loop`"
    return found


class BusyCores:
    """How many cores this process has kept busy, on average, since this was made."""

    def __init__(self) -> None:
        self.cpu_s, self.wall_s = time.process_time(), time.monotonic()

    def cores(self) -> float:
        return (time.process_time() - self.cpu_s) / max(time.monotonic() - self.wall_s, 1e-4)


def time_latency(sample: Sample, session: Any, feeds: Feeds) -> float:
    """Report the latency metrics, and return the median call in nanoseconds."""
    loop = Loop(session, feeds, limits(sample))
    turns_ns: list[list[int]] = []
    singles_ns: list[int] = []
    with sample.library("run"):
        busy, first_ns = BusyCores(), loop.time_calls()
        memory.note(sample, "first_run")
        warmup_ns = loop.warm_up()
        typical_ns = warmup_ns or [first_ns]
        batch, is_slow = loop.batch_for(typical_ns), loop.is_slow(typical_ns, sample.threads > 1)
        for share in sample.turns(busy.cores(), loop.turns_for(typical_ns)):
            turns_ns.append(loop.turn(batch, share, is_slow))
            wants_singles = batch > 1 and sample.wants("latency_p95")
            singles_ns += loop.turn(1, share, is_slow) if wants_singles else turns_ns[-1]
    timings_ns = [timing for turn in turns_ns for timing in turn]
    latency_ns = median(timings_ns) / batch
    sample.report(
        "latency",
        latency_ns,
        timings_ns=timings_ns,
        calls_per_timing=batch,
        first_call_ns=first_ns,
        warmup_calls=len(warmup_ns),
        turns=[median(turn) / batch for turn in turns_ns],
    )
    sample.report("latency_mean", loop.spent_ns / loop.calls)
    sample.report("latency_p95", percentile_95(singles_ns), single_calls=len(singles_ns))
    sample.report("peak_rss", memory.peak(sample, "last_run"))
    return latency_ns


def measure_latency(sample: Sample) -> None:
    session, inputs = start(sample)
    from onnxbench.worker import running

    feeds = inputs["feeds"]
    time_latency(sample, session, feeds)
    outputs, _ = running.run_once(sample, session, feeds, "run")
    running.note_settings(sample, session, feeds)
    running.check_run(sample, session, feeds, outputs, sample.case["metrics"])


def time_floor(sample: Sample, work: Callable[[], object]) -> float:
    _settle_allocator()
    return time_latency(sample, SimpleNamespace(run=lambda feeds: work()), {})
