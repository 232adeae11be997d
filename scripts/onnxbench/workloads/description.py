"""What `reference.json` says of a workload's inputs, and how they are stored."""

from __future__ import annotations

import numpy as np

from onnxbench.contracts.reference import Input, Reference, Tolerance
from onnxbench.graph import exactness
from onnxbench.inputs.filling import Attempt, Feeds
from onnxbench.inputs.maker import Maker
from onnxbench.inputs.sizes import Sizes
from onnxbench.store import digests
from onnxbench.worker import values
from onnxbench.workloads import tolerances


def _add_decoder(described: Reference, maker: Maker, known: Sizes) -> None:
    assert maker.decoder
    links, summary = maker.decoder.links, described["summary"]
    described["batch"] = batch = maker.shape(maker.decoder.tokens, known)[0]
    steps = maker.feed.get("decode_tokens", 0) * maker.decoder.step_tokens(known)
    described["prefill_tokens"] = summary["prefill_tokens"] = batch * maker.prompt_tokens(known)
    described["decode_tokens"] = summary["decode_tokens"] = batch * steps
    summary["context_tokens"] = maker.context_tokens
    described["cache"] = [
        {"input": link.input.name, "output": link.output, "grows": link.axis is not None}
        for link in links
        if link.axis is not None or not maker.context_tokens
    ]
    if described["tolerance"] == tolerances.TOLERANCES["quantized"]:
        # Optimizing int8 SmolLM2 moves a layer of its cache by 29%, and its logits by 12%.
        described["unstable_outputs"] = [maker.outputs[link.output].name for link in links]
    for entry, value in zip(described["signature"]["inputs"], maker.inputs, strict=True):
        entry["varying"] = maker.decoder.varying(value, known)
    for link in links:
        del summary["shapes"][link.input.name]


def describe(maker: Maker, attempt: Attempt, folder: str, chosen: Tolerance) -> Reference:
    """Describe a reference before any output is known. `chosen` is the user's tolerance, if any."""
    known, graph = attempt.sizing.known, maker.graph
    fed = maker.shapes(known)
    inputs: list[Input] = [
        {"name": v.name, "dtype": v.dtype, "declared": v.declared, "shape": fed.get(v.name)}
        for v in maker.declared
    ]
    decided = exactness.decided_outputs(graph, maker.inputs)
    precision = exactness.precision(graph, [*maker.inputs, *maker.outputs])
    described: Reference = {
        "folder": folder,
        "signature": {
            "inputs": inputs,
            "outputs": [{"name": v.name, "dtype": v.dtype} for v in maker.outputs],
        },
        "random_outputs": exactness.random_outputs(graph),
        "tolerance": tolerances.choose(precision, chosen),
        "unstable_outputs": [],
        "decided_outputs": {
            v.name: {"kind": decided[v.name]}
            for v in maker.outputs
            if v.name in decided and v.kind == "tensor" and not (chosen and v.is_float)
        },
        "missing": {},
        "summary": {
            "shapes": {entry["name"]: entry["shape"] for entry in inputs},
            "guessed": {name: known[name] for name in attempt.sizing.guessed},
            "guessed_values": {},
            "given": list(maker.given),
            "integers": {"all ones": "ones", "all zeros": "zeros"}.get(attempt.integers, "usual"),
        },
    }
    if attempt.inverted:
        described["summary"]["inverted_masks"] = sorted(attempt.inverted)
    if maker.decoder:
        _add_decoder(described, maker, known)
    return described


def as_stored(calls: list[Feeds]) -> list[dict[str, object]]:
    """Return the calls with bfloat16 as uint16 words, since NumPy alone lacks that type."""
    words: dict[int, object] = {}

    def plain(fed: object) -> object:
        if isinstance(fed, list):
            return [plain(item) for item in fed]
        if isinstance(fed, np.ndarray) and fed.dtype.name == "bfloat16":
            return words.setdefault(id(fed), fed.view(np.uint16))
        return fed

    return [{name: plain(fed) for name, fed in call.items()} for call in calls]


def store(folder: str, feeds: Feeds, steps: list[Feeds]) -> str:
    """Write the inputs, and return their digest."""
    first, *later = as_stored([feeds, *steps])
    values.save(f"{folder}/inputs", {"feeds": first, "steps": later})
    return digests.of_model([f"{folder}/inputs.json", f"{folder}/inputs.bin"])
