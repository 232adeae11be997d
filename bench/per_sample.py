"""What one sample adds to a call, and to a process."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from pathlib import Path

from bench import driving
from bench.driving import Line
from onnxbench.analysis import compare_rounds

_BARE_LOOP = """{setup}
import statistics, time
def batch():
    start = time.perf_counter()
    for _ in range(50):
        {statement}
    return (time.perf_counter() - start) / 50
print(statistics.median([batch() for _ in range(350)][50:]) * 1e6)
"""


def timing_loop(folder: Path) -> Iterator[Line]:
    driving.run(folder, driving.exp_config([1024], ["onnxruntime"], 1))
    setup, statement = driving.exp_setup(folder, "onnxruntime", 1024)
    script = _BARE_LOOP.format(setup=setup, statement=statement)
    ours, bare = [], []
    for round_ in range(60):
        for is_ours in (round_ % 2, not round_ % 2):
            if is_ours:
                ours.append(driving.one_more_sample(folder, round_)["metrics"]["latency"]["value"])
            else:
                bare.append(float(driving.timed(folder, "-c", script).output))
    ratio, low, high, _ = compare_rounds(bare, ours)
    medians = f"{statistics.median(ours):.2f} against {statistics.median(bare):.2f} us"
    yield (
        "onnxruntime Exp on 1,024 elements, over a bare loop",
        f"{ratio:.3f}x ({low:.3f} to {high:.3f}); {medians}",
        "within 5%",
        abs(ratio - 1) <= 0.05,
    )


def empty_worker(folder: Path) -> Iterator[Line]:
    driving.run(folder, {"run": ["empty"], "samples": 1})
    ready_ms, peaks, bare_ms = [], [], []
    for round_ in range(200):
        metrics = driving.one_more_sample(folder, round_)["metrics"]
        ready_ms.append(metrics["ready"]["value"])
        peaks.append(metrics["peak_rss"]["value"])
        bare_ms.append(driving.bare_python_s() * 1e3)
    ratio = compare_rounds(bare_ms, ready_ms).ratio
    medians = f"{statistics.median(ready_ms):.1f} against {statistics.median(bare_ms):.1f} ms"
    figure = "an empty worker, spawn to ready, over `python -c pass`"
    yield figure, f"{ratio:.2f}x; {medians}", "at most 1.6x", ratio <= 1.6
    yield "its peak memory", f"{max(peaks):.1f} MiB", "under 15 MiB", max(peaks) < 15
