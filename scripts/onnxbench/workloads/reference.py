"""Store a workload's inputs, and the outputs that every rival is held against."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from onnxbench import modelfile, records
from onnxbench.measure.outcome import JobError
from onnxbench.records import Json
from onnxbench.worker import values
from onnxbench.workloads import steps, tolerances
from onnxbench.workloads.own.inputs import Maker

_GUESSED_INPUT_BYTES = 2**28


def _describe(spec: Json, maker: Maker, known: dict[str, int], mode: str) -> Json:
    """`reference.json`, before any output is known."""
    shapes = {v.name: maker.shape(v, known) if v.kind == "tensor" else None for v in maker.inputs}
    guessed = {name: known[name] for name in maker.symbols if name not in maker.set_sizes}
    described: Json = {
        "folder": spec["folder"],
        "signature": {
            "inputs": [
                {"name": v.name, "dtype": v.dtype, "declared": v.declared, "shape": shapes[v.name]}
                for v in maker.declared
            ],
            "outputs": [{"name": v.name, "dtype": v.dtype} for v in maker.outputs],
        },
        "random_outputs": maker.hints.random_outputs(),
        "tolerance": tolerances.choose(maker.hints.precision(), spec["tolerance"]),
        "unstable_outputs": [],
        "missing": {},
        "summary": {"shapes": shapes, "guessed": guessed, "integers": mode},
    }
    if maker.decoder:
        links = maker.decoder.links
        batch = maker.shape(maker.decoder.tokens, known)[0]
        tokens = {
            "prefill_tokens": batch * maker.prefill_length(known),
            "decode_tokens": batch * spec["feed"]["decode_tokens"],
        }
        cache = [{"input": k.input.name, "output": k.output, "grows": bool(k.axis)} for k in links]
        described |= {"batch": batch, "cache": cache, **tokens}
        described["summary"] |= tokens
        if described["tolerance"] == tolerances.TOLERANCES["quantized"]:
            # Optimizing int8 SmolLM2 moves a layer of its cache by 29%, and its logits by 12%.
            described["unstable_outputs"] = [maker.outputs[link.output].name for link in links]
        for entry, value in zip(described["signature"]["inputs"], maker.inputs, strict=True):
            entry["varying"] = maker.decoder.varying(value, known)
        for link in links:
            del shapes[link.input.name]
    return described


def _by_numpy(spec: Json, x: Any) -> Any:
    """The Gemm chain, in float64."""
    path, x = spec["model_path"], x.astype(np.float64)
    for tensor in sorted(modelfile.scan(path)[0], key=lambda tensor: int(tensor.name[1:])):
        data = b"".join(modelfile.read_tensor(path, tensor))
        x = x @ np.frombuffer(data, np.float32).reshape(tensor.dims).T.astype(np.float64)
    return x


def _tries(maker: Maker) -> Iterator[tuple[dict[str, int], str]]:
    first, *later = maker.ladder()
    modes = ("usual", "ones", "zeros") if maker.guesses_integers() else ("usual",)
    yield from ((first, mode) for mode in modes)
    later = [k for k in (*maker.fitted(first), *later) if maker.nbytes(k) < _GUESSED_INPUT_BYTES]
    yield from ((known, mode) for mode in modes[:2] for known in later)


def _same(first: Any, second: Any) -> bool:
    try:
        np.testing.assert_equal(first, second)
    except AssertionError:
        return False
    return True


def _accept(described: Json, result: Json, name: str) -> Json:
    folder = described["folder"]
    described["by"] = f"{name} {result['version']}"
    rounding = result.get("rounding", {})
    described["unstable_outputs"] += rounding.get("unstable", [])
    if not result["stored"].get("decoded"):
        described["missing"]["decoded"] = f"the reference could not decode: {result['reason']}"
    if result["stored"].get("again"):
        runs = zip(values.load(f"{folder}/outputs"), values.load(f"{folder}/again"), strict=True)
        for output, pair in zip(described["signature"]["outputs"], runs, strict=True):
            if not _same(*pair):
                described["random_outputs"].append(output["name"])
        for suffix in ("bin", "json"):
            os.remove(f"{folder}/again.{suffix}")
    if set(rounding.get("sensitive", ())) - set(described["unstable_outputs"]):
        described["tolerance"] = tolerances.SENSITIVE
    return described


def _by_runtime(spec: Json, maker: Maker) -> Json:
    """The first inputs that a reference runs. With none, the likeliest inputs and no outputs."""
    reasons: dict[str, str] = {}
    for name, worker in spec["references"].items():
        for known, mode in _tries(maker):
            described = _describe(spec, maker, known, mode)
            values.save(f"{spec['folder']}/inputs", maker.make(known, mode))
            result = steps.run(
                "reference",
                worker,
                model_path=spec["model_path"],
                reference=described,
                probe_randomness=maker.hints.may_be_random(),
                rounding_limits=tolerances.rounding_limits(spec, described["tolerance"]),
            )
            if result.get("stored"):
                return _accept(described, result, name)
            reasons.setdefault(name, result["reason"])
            if not result.get("opened") or result["status"] == "timed_out":
                break
        if result.get("opened"):
            break  # the inputs are at fault, and a laxer reference must not pass them
    known, mode = next(_tries(maker))
    values.save(f"{spec['folder']}/inputs", maker.make(known, mode))
    name, reason = next(iter(reasons.items()))
    reason = f"the reference, {name}, could not run it: {reason}"
    missing = {"outputs": reason, "decoded": reason}
    described = {**_describe(spec, maker, known, mode), "by": "none", "missing": missing}
    declined = result.get("opened") and result["status"] == "unsupported" and len(reasons) == 1
    return {**described, "inputs_declined": bool(declined and not spec["recipe"])}


def _require_finite(described: Json) -> None:
    """NaN agrees with NaN, so a built-in workload that gave one would check nothing."""
    if "outputs" not in described["missing"]:
        outputs = values.load(f"{described['folder']}/outputs")
        if not all(np.isfinite(output).all() for output in outputs):
            raise JobError("a built-in workload gave NaN or infinity; check its `ranges`")


def make(spec: Json) -> Json:
    """The content of `reference.json`. Inputs and outputs are written beside it."""
    if reason := records.read_json(spec["needs"][0]).get("unavailable"):
        return {"unavailable": reason}
    maker = Maker(spec["model_path"], spec["feed"])
    known = maker.ladder()[0]
    if obstacle := maker.obstacle():
        described = {**_describe(spec, maker, known, "usual"), "no_inputs": obstacle, "by": "none"}
    elif spec["references"]:
        described = _by_runtime(spec, maker)
    else:
        inputs = maker.make(known)
        values.save(f"{spec['folder']}/inputs", inputs)
        values.save(f"{spec['folder']}/outputs", [_by_numpy(spec, inputs["feeds"]["X"])])
        described = {**_describe(spec, maker, known, "usual"), "by": "NumPy in float64"}
    if spec["recipe"]:
        _require_finite(described)
    described["summary"]["built_in"] = bool(spec["recipe"])
    described["summary"] |= {"reference": described["by"], "tolerance": described["tolerance"]}
    return described
