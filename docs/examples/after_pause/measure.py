"""What the worker does. It runs in the library's environment, which has NumPy."""

import statistics
import time

from onnxbench.worker import running, steady


def measure(sample):
    session, inputs = steady.start(sample)
    feeds, timings_ns = inputs["feeds"], []
    running.run_once(sample, session, feeds, "first run")
    for _ in range(5):
        time.sleep(sample.point.pause_ms / 1000)
        outputs, duration_ns = running.run_once(sample, session, feeds, "run")
        timings_ns.append(duration_ns)
    sample.report("latency", statistics.median(timings_ns), timings_ns=timings_ns)
    running.check_run(sample, session, feeds, outputs, ["latency"])
