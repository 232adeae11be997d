"""Our request rate against that of a bare threaded loop."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from pathlib import Path

from bench import driving
from bench.driving import Line
from onnxbench.analysis import compare_rounds
from onnxbench.store import layout

_CLIENTS, _DIM, _PAIRS = 2, 256, 36
_BARE_LOOP = """
import threading, time
import numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
session = onnxruntime.InferenceSession({model!r}, options)
feeds = {{"X": numpy.random.uniform(-1, 1, {shape}).astype("float32")}}
def send(until, counts):
    count = 0
    while time.perf_counter() < until:
        session.run(None, feeds)
        count += 1
    counts.append(count)
def rate(seconds):
    counts, start = [], time.perf_counter()
    orders = (start + seconds, counts)
    threads = [threading.Thread(target=send, args=orders) for _ in range({clients})]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return sum(counts) / (time.perf_counter() - start)
rate(0.1)
print(rate(0.3))
"""


def request_rate(folder: Path) -> Iterator[Line]:
    settings = {"threads": 1, "concurrency": _CLIENTS, "implementations": "onnxruntime"}
    config = {**driving.BARE, "samples": 1, "run": "throughput"}
    config["models"] = {"gemm_chain": {"layers": 8, "dim": _DIM, "dims": {"N": 8}}}
    driving.run(folder, {**config, "benchmarks": {"throughput": settings}})
    model = str(next((folder / layout.MODELS).glob("built/gemm_chain-*/model.onnx")))
    script = _BARE_LOOP.format(model=model, shape=(8, _DIM), clients=_CLIENTS)
    ours, bare = [], []
    for round_ in range(_PAIRS):
        for is_ours in (round_ % 2, not round_ % 2):
            if is_ours:
                metrics = driving.one_more_sample(folder, round_)["metrics"]
                ours.append(metrics["request_rate"]["value"])
            else:
                bare.append(float(driving.timed(folder, "-c", script).output))
    ratio, low, high, _ = compare_rounds(bare, ours)
    medians = f"{statistics.median(ours):,.0f} against {statistics.median(bare):,.0f} requests/s"
    yield (
        f"onnxruntime's request rate with {_CLIENTS} clients, over a bare threaded loop",
        f"{ratio:.3f}x ({low:.3f} to {high:.3f}); {medians}",
        "within 5%",
        abs(ratio - 1) <= 0.05,
    )
