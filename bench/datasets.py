"""A dataset of real sentences through MiniLM: latency, error, the recommendation and the gate."""

from __future__ import annotations

import ast
import json
import random
import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import onnx

from bench import driving
from bench.driving import Line

_MINILM = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model.onnx", "onnx/model_quantized.onnx")
_REQUESTS = 200
_ON_ONNXRUNTIME = ("--implementations", "onnxruntime")
_BARE_LOOP = """
import json, statistics, sys, time, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
requests = [{n: numpy.array([v]) for n, v in json.loads(row).items()} for row in open(sys.argv[2])]
for _ in range(2):
    calls_ms = []
    for feeds in requests:
        start = time.perf_counter()
        session.run(None, feeds)
        calls_ms.append(1000 * (time.perf_counter() - start))
print([statistics.median(calls_ms), statistics.fmean(calls_ms)])
"""


def _path(name: str) -> str:
    import huggingface_hub

    return huggingface_hub.hf_hub_download(_MINILM, name)


def write_sentences(path: Path) -> list[dict[str, Any]]:
    """Tokenize sentences of the Python language reference, which every Python has."""
    from tokenizers import Tokenizer  # type: ignore[import-not-found,unused-ignore]

    tokenizer = Tokenizer.from_file(_path("tokenizer.json"))
    tokenizer.padding = None
    text = " ".join(" ".join(topics.values()).split())
    sentences = sorted(set(re.findall(r"(?<=\. )[A-Z][\w ,()-]{15,}\.(?= )", text)))
    rows = [
        {"input_ids": e.ids, "attention_mask": e.attention_mask, "token_type_ids": e.type_ids}
        for e in map(tokenizer.compile().encode, random.Random(0).sample(sentences, _REQUESTS))
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return [{name: np.array([each]) for name, each in row.items()} for row in rows]


def _run(folder: Path, *arguments: str | Path, allowed: tuple[int, ...] = (0,)) -> driving.Cost:
    folder.mkdir(exist_ok=True)
    return driving.timed(folder, "-m", "onnxbench", "run", *arguments, allowed=allowed)


def against_a_bare_loop(folder: Path) -> Iterator[Line]:
    """The two alternate, one process at a time, so that both meet the same machine."""
    model, requests = _path(_FILES[0]), folder / "sentences.jsonl"
    write_sentences(requests)
    config = {**driving.BARE, "samples": 1, "threads": 1, "only": "onnxruntime"}
    driving.run(folder, config | {"models": {"minilm": model}, "dataset": str(requests)})
    pairs = []
    for round_ in range(1, 9):
        ours = driving.one_more_sample(folder, round_)["metrics"]
        bare = ast.literal_eval(driving.timed(folder, "-c", _BARE_LOOP, model, requests).output)
        pairs.append(
            [
                (ours[m]["value"], ms)
                for m, ms in zip(("latency", "latency_mean"), bare, strict=True)
            ]
        )
    for name, own in zip(("Median", "Mean"), zip(*pairs, strict=True), strict=True):
        ratio = statistics.median(a / b for a, b in own)
        ours_ms, bare_ms = map(statistics.median, zip(*own, strict=True))
        yield (
            f"{name} latency over {_REQUESTS} sentences, against a bare loop",
            f"{ratio - 1:+.1%} ({ours_ms:.2f} against {bare_ms:.2f} ms)",
            "within 5%",
            abs(ratio - 1) <= 0.05,
        )


def _error_by_numpy(requests: list[dict[str, Any]], first: str, other: str) -> float:
    import onnxruntime

    def outputs(path: str) -> Any:
        session = onnxruntime.InferenceSession(path)
        return np.concatenate([session.run(None, feeds)[0][0] for feeds in requests], dtype=float)

    theirs = outputs(first)
    return float(np.linalg.norm(outputs(other) - theirs) / np.linalg.norm(theirs))


def recommendation(folder: Path) -> Iterator[Line]:
    files = {Path(name).stem: _path(name) for name in _FILES}
    requests = write_sentences(folder / "sentences.jsonl")
    flags = ("--variants", "--dataset", "sentences.jsonl", *_ON_ONNXRUNTIME)
    cost = _run(folder, *files.values(), *flags)
    (chosen,) = (
        r for r in driving.summary(folder)["tables"]["choices"]["rows"] if r["recommended"]
    )
    error = _error_by_numpy(requests, files["model"], files[chosen["workload"]])
    off = abs(chosen["relative_l2"] - error)
    yield (
        f"Error of the recommended file, {chosen['workload']}, against NumPy",
        f"{chosen['relative_l2']:.4f} against {error:.4f}",
        "within 1%",
        off <= max(0.01 * error, 1e-5),
    )
    records = driving.stored(folder)
    timed_s = sum(record["metrics"]["latency"].get("timed_ns", 0) for record in records) / 1e9
    yield (
        "Time to the recommendation, over the time of the timed calls",
        f"{cost.seconds / timed_s:.2f}x ({cost.seconds:.0f} s against {timed_s:.0f} s)",
        "at most 3x",
        cost.seconds <= 3 * timed_s,
    )


def with_more_work(source: str, target: Path) -> None:
    """Repeat the last layer's feed-forward block, which holds about a tenth of the work.

    The copy's result is multiplied by zero, so the outputs stay as they are.
    """
    model = onnx.load(source)
    graph, make = model.graph, onnx.helper.make_node
    weights = {tensor.name for tensor in graph.initializer}
    products = [n for n in graph.node if n.op_type == "MatMul" and n.input[1] in weights]
    output = graph.output[0].name
    last = next(node for node in graph.node if output in node.output)
    last.output[0] = "plain"
    graph.initializer.append(onnx.numpy_helper.from_array(np.zeros((), np.float32), "zero"))
    graph.node.extend(
        [
            make("MatMul", ["plain", products[-2].input[1]], ["wide"]),
            make("Erf", ["wide"], ["active"]),
            make("MatMul", ["active", products[-1].input[1]], ["narrow"]),
            make("Mul", ["narrow", "zero"], ["nothing"]),
            make("Add", ["plain", "nothing"], [output]),
        ]
    )
    onnx.save(model, target)


def model_gate(folder: Path, gates: int = 10) -> Iterator[Line]:
    source = _path(_FILES[0])
    for name in ("old", "copy"):
        (folder / f"{name}.onnx").write_bytes(Path(source).read_bytes())
    with_more_work(source, folder / "more.onnx")
    flags = ("--variants", "--margin", "5")
    for name, title, right in (("copy", "its own copy", 0), ("more", "a tenth more work", 1)):
        statuses, seconds = [], []
        for index in range(gates):
            place = folder / f"{name}{index}"
            cost = _run(place, "../old.onnx", f"../{name}.onnx", *flags, allowed=(0, 1, 4))
            statuses.append(driving.summary(place)["gate"]["status"])
            seconds.append(cost.seconds)
        typical_s, count = statistics.median(seconds), statuses.count(right)
        yield (
            f"The model gate at 5%: a file against {title}",
            f"right in {count} of {gates}, in {typical_s:.0f} s (at most {max(seconds):.0f} s)",
            "9 of 10, in about a minute",
            count >= 0.9 * gates and typical_s <= 90,
        )
